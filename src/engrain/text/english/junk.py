"""The English words by which empty claims, speculation and placeholders are told."""

from engrain.text.english.vocabulary import MY_AND_OUR, word_set

# Saying that work is finished or sound.
CLAIMS = word_set("""
    done fixed works working complete completed finished resolved solved success successful successfully succeeded
    deployed shipped passing passed pass passes green nailed crushed sorted accomplished implemented ready operational
    smoothly good live gone functional functioning flawless flawlessly perfectly verified handled set applied
    """)
# What makes such a claim louder without adding to it.
EMPHASIS = word_set("""
    all everything every fully completely totally absolutely definitely perfect great amazing awesome excellent boom
    finally zero 100 smoothly smooth beautifully solid guaranteed seamlessly woohoo yay voila tada hooray huge massive
    incredible fantastic brilliant correctly properly expected intended clean wonderful officially entirely should
    good fine nice
    """)
# These claim nothing unless a word for the whole of something stands beside them.
WEAK_CLAIMS = word_set("good live gone set")
WHOLE = word_set("all everything problem bug issue")
# Words that would fit any piece of work.
VAGUE = word_set("""
    a an the it its is are was were be been being has have had s ve ll re m d t i we you your me us this that these
    those and or but so now just with without no not any of to in on at as for up out go going like there here again
    more will would can very really super well yet left remaining anymore nothing anything else further 0 ok okay yes
    yep exactly which from by about too also already through if than
    task tasks job work issue issues problem problems bug bugs error errors test tests check checks build code thing
    things change changes fix fixes feature features system systems implementation deployment deploy migration update
    updates updated operation process solution production prod app project request requested step steps result results
    run runs running ran looks look looking seems went got made do did needed need one whole entire
    """)
# Flourishes that only make a claim louder, and the offer with which an assistant signs off.
FLOURISH = r"\b(?:like|without) an? \w+"
SIGNING_OFF = r"\b(?:let me know|feel free)\b.*|\bno (?:further|more|other) \w+ (?:is |are )?(?:needed|required)"
# The same words, when they tell what a person is or does, or deny that something works.
NO_CLAIM = r"""(?x)
    \b(?:i|we|you|im)(?:.m|.re|.ve)?(?:\ (?:am|is|are|was|were|be|been|have|still|now|also|just|go|start\w*))*
      \ (?:working|works|ready|live|good|pass|passed|finished|complete)\b(?!\ (?:all|every\w*|it)\b)
    | \bwork(?:ing|s)\ (?:on|at|for|in|with|from)\b
    | (?:\b(?:not|no|never|nothing|stopped|dont|doesnt|isnt)|n.t)\ (?:(?:be|been|is|yet|all|\w+ly)\ )?
      (?:work|done|fixed|pass|ready|good|complete|finished|resolved|solved|deployed|succe)\w*
    """
# Words that tie a sentence to somebody's life.
PERSONAL = MY_AND_OUR | word_set("his her their he she they user mine hope wish")

HEDGES = word_set("""
    maybe perhaps possibly probably might may could presumably apparently supposedly conceivably potentially likely
    seems seem seemingly guess guessing hunch suspect speculating speculate speculation assume assuming unclear unsure
    somehow suggest suggests imply implies possible plausibly plausible arguably dunno idk wonder theory unverified
    unconfirmed hypothetically chance chances imagine rumour rumor speculative allegedly reckon
    """)
HEDGING = r"""(?x)\b(?:
    not\ (?:really\ |totally\ |entirely\ |100%\ )?(?:sure|certain) | no\ (?:\w+\ )?(?:idea|evidence|clue|proof)
    | (?:hard|difficult|impossible)\ to\ (?:say|tell|know) | who\ knows
    | can.?t\ (?:really\ )?(?:tell|say|be\ (?:sure|certain)|confirm|verify)
    | or\ not\b | (?:haven.?t|not|didn.?t)\ (?:check|verif|confirm|look)
    | (?:could|might)\ also
    | just\ (?:a\ )?(?:guess|speculat|hunch|theory) | appears?\ to | (?:would|might|could)\ (?:explain|mean)
    | don.?t\ (?:really\ )?know | be\ wrong | then\ again | some\ (?:kind|sort|reason)
    )"""
# So common in talk that each counts for half, unless the text is thick with others.
MILD_HEDGING = r"\b(?:or something|i think|i believe|i suppose|i feel like|kind of|sort of|kinda|sorta)\b"
# Someone's own life or plan, or advice, however hedged.
PLANNING = r"""(?x)
    \b(?:i|we|you)(?:.ll|.d|\ will|\ might|\ may|\ could|\ should|\ can|\ (?:probably|maybe|possibly))
      \ (?!be\ (?:wrong|mistaken|off)|(?:only\ )?(?:guess|speculate)|say|bet|imagine|suspect|assume|not\ be\ sure)
    | \b(?:thinking\ (?:of|about)|plan(?:s|ning)?\ (?:to|on)|considering|hop(?:e|es|ing)\ to|wants?\ to)\b
    | (?:^|probably\ |i.m\ |we.re\ )(?:going\ to|gonna)\b | \b(?:decided|depend(?:s|ing)\ on|let.s|try)\b
    | ^(?:might|may|will\ probably)\ (?!be\b|have\b|not\b|or\b|also\b|just\b)
    | \bmy\ (?!(?:best\ )?(?:guess|hunch|theory|gut|bet|suspicion))
    | \bi(?:.?m|\ am|\ have)\ (?!(?:\w+\ )?(?:not|no|guess|specul|assum|unsure|wrong|wonder|a\ (?:hunch|feeling)))
    """

# What people type when anything will do.
NOTHING_YET = r"""(?x)\W*(?:
    n/a | to\ be\ (?:determined|decided|added|written|filled(?:\ in)?) | coming\ soon | no\ (?:content|data|text)
    | empty
    | (?:insert|enter|type|add|your)\ (?:\w+\ ){1,3}(?:goes\ )?here | ([a-z])\1{5,} | [asdfghjkl;]{7}[asdfghjkl;\ ]*
    )\W*"""
DUMMIES = word_set("""
    foo bar baz qux quux foobar test testing asdf qwerty zxcv jkl blah bla xxx xxxx yyy zzz abc xyz aaa bbb 123 1234
    12345 todo tbd tba fixme placeholder dummy sample example lorem ipsum null undefined nan none nil na untitled wip
    """)
# The words that keep them company.
FILLERS = word_set("""
    a an the this is just only some here goes go text value content data memory entry note message string fill in me
    later add insert write put replace with real actual please ignore hello world 1 2 3 one two three n to be filled
    your description details title name user s something information info summary fact item do not use of for
    """)
SLOT = r"""(?x)
    \{\{[^{}\n]{1,40}\}\} | \$?\{[A-Za-z_][\w.]{0,40}\} | %\(\w{1,30}\)s | (?<!\w)%[sd]\b | _{4,} | \[object\ Object\]
    | [\[<](?i:insert|your|enter|add|fill|put|placeholder|todo|tbd)\b[^\[\]<>\n]{0,50}[\]>](?!\()
    | [\[<](?i:[a-z_ ]{0,20}(?:name|date|here|city|company|address|email|value|topic|location|title|description))
      [\]>](?!\()
    | (?<!\w)[\[<][A-Z]{2,20}(?:[_\ ][A-Z]{1,20}){1,4}[\]>]
    | <[a-z_]{3,20}>(?=,|\.?$) | <!--[^<>\n]{1,80}-->
    | \b(?:YOUR|INSERT)_[A-Z_]{2,40} | \b(?:REPLACE|CHANGE)_?ME\b
    | \b(?:is|in|at|to|:)\ (?:undefined|null|NaN|TBD|XXX+)(?=\ and\ |[.,]?$)
    """
# Names, addresses and numbers that are set aside for examples.
STAND_IN = r"\b(?:j(?:ohn|ane) doe|example\.(?:com|org|net)|555-01\d\d|any(?:town|city)|123 main st)"
# A sentence that is about a slot, rather than one with its slots unfilled.
ABOUT_SLOTS = word_set("""
    template templates variable variables syntax format formats pattern convention reads sets uses use using replace
    replaces replaced substitute substituted expands expanded renders rendered means named naming follow follows must
    always never run runs pass stored path url endpoint route env config because when if instead takes returns
    prefix file files command script should
    """)
