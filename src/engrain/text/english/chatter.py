"""The English that says nothing of what a conversation is about."""

from engrain.text.english.vocabulary import LEANING, NUMBERS, TIMES, word_set
from engrain.text.terms import terms

CHATTER = frozenset(
    terms("""
    hi hello hey heyy hiya howdy yo sup bye goodbye goodnight thanks thank thx ty cheers welcome please sorry ok okay
    alright yes yeah yea ya yep yup nope nah lol lmao lmfao rofl haha hahaha hahah hehe wow woah whoa oh ohh ooh ah ahh
    aw aww hmm hm um uh ugh omg idk tbh btw imo ngl fr rn tho bro dude man girl guy damn dang gosh god shit fuck fucking
    u ur r y ill id thats whats hows wont wasnt havent wouldnt couldnt youre theyre theres cuz cause bc
    hes shes lets itll wasn couldn gonna wanna gotta kinda sorta etc

    really actually definitely probably maybe perhaps honestly literally basically totally absolutely especially
    usually always never often sometimes already still yet even though although however anyway anyways otherwise
    almost quite pretty rather super truly exactly certainly generally mostly currently finally hopefully personally
    simply particularly specifically additionally instead together away back around along ahead soon later earlier
    early late now since without within throughout towards across among unless whatever whenever wherever anymore
    anywhere somewhere everywhere far overall indeed like well per via versus plus regarding

    good great nice cool awesome amazing wonderful fantastic lovely perfect excellent incredible beautiful
    interesting exciting excited fun funny glad happy sad bad worse worst better best fine sure true right wrong real
    crazy weird hard easy tough important special unique different similar certain specific particular whole entire
    big small little huge long short high low new old many several various enough less least lot bit ton couple
    every another one first second able ready busy free possible favorite delicious delightful enjoyable helpful
    useful fascinating impressive curious worth main full actual usual normal fair rich vibrant valuable essential

    get go goes going come make take give keep put let say tell ask talk speak chat discuss mention know think thought
    feel see look hear heard sound seem want need wish hope try use find found start begin end stop love enjoy hate
    prefer appreciate agree believe guess mean understand remember forget wonder imagine consider decide happen
    help share bring stay wait leave left turn check add include provide offer create become continue spend spent
    recommend suggest suggestion recommendation tend suppose may catch pick plan finish allow explore miss ensure

    thing stuff something anything everything nothing someone anyone everyone somebody anybody everybody nobody people
    person way kind type sort part point time day hour minute moment idea tip advice question answer option example
    reason fact case place side rest experience sense matter mind chance choice problem number level lots ones
    information detail photo image picture pic http https www com
    """)
) | frozenset(terms(" ".join(TIMES | NUMBERS)))
"""As search terms, not as words."""

BEFORE_NOUNS = word_set("""
    a an the my your his her our their its some any this these those of in at for about with from on into favorite
    favourite new good great love like enjoy
""")
BEFORE_NAMES = BEFORE_NOUNS | word_set(
    "to by and or is was called named visit visited visiting using use watching watched reading near"
)
BEFORE_OTHERS = word_set("""
    i you we they he she it to so very too really pretty quite super is are was were am be been not don't didn't
    can't won't will would could should can i'm im it's its that's you're i'll i've i'd just
""")
"""Words that a verb or an adjective tends to follow."""
ADJECTIVE_ENDINGS = ("ly", "ed", "ful", "ous", "able", "ible", "less", "est", "ive", "ical", "ional")
LEANING_OPENERS = LEANING | word_set("it's that's thats they're he's she's there because yes yeah yea no oh")
"""The openers that lean on the sentence before, as people chat."""
