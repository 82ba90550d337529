"""The English for the people and pets in someone's life."""

from engrain.text.english.vocabulary import word_set

_WOMEN = """
    mother mum mom mummy mommy mama mam ma
    sister sis
    grandmother grandma granny gran nan nana
    aunt auntie aunty
"""
_MEN = """
    father dad daddy papa pop
    brother bro
    grandfather grandpa granddad grandad
"""
_EITHER = """
    partner wife husband spouse girlfriend boyfriend gf bf fiance fiancee fiancé fiancée hubby ex ex-wife ex-husband
    child kid son daughter baby boy girl toddler eldest oldest youngest
    friend bestie bff buddy mate pal flatmate roommate housemate neighbour neighbor
    colleague coworker co-worker teammate boss manager supervisor lead
    dog puppy pup pet
    cat kitten kitty pet
"""
TIES = [words for line in (_WOMEN + _MEN + _EITHER).splitlines() if (words := line.split())]
"""The words of one group may be said of one person, at one time or as things move on. The first is the standard one."""

WOMEN = word_set(_WOMEN) | word_set("""
    daughter wife girlfriend gf fiancee niece granddaughter stepmother stepmom stepdaughter landlady
""")
MEN = word_set(_MEN) | word_set(
    "son husband hubby boyfriend bf fiance uncle nephew grandson stepfather stepdad stepson"
)
# After "my", these are as often said of a thing.
_ALSO_OF_THINGS = word_set("pop lead pet eldest oldest youngest")
_OTHERS = word_set("""
    cousin sibling mentor client customer landlord tenant doctor dentist therapist teacher tutor coach trainer student
    lawyer accountant vet parents grandparents kids children twins friends neighbours neighbors colleagues
""")
PEOPLE = (WOMEN | MEN | word_set(_EITHER) | _OTHERS) - _ALSO_OF_THINGS
"""What follows "my" when it speaks of someone who may then be he, she or they."""
