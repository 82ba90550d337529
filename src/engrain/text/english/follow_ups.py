"""The words by which a prompt points back at the conversation."""

import re

from engrain.text.english.vocabulary import word_set

SHE = word_set("she her hers she's she'd she'll")
HE = word_set("he him his he's he'd he'll")
THEY = word_set("they them their theirs they're they've they'll")
THINGS = word_set("it its it's this that that's these those there one ones same")
# Words of other languages for he, she and they that are no common words of English.
OTHERS = word_set("""
    er sie ihn ihm ella ellos ellas elle elles il ils lui lei loro ele ela eles elas hij zij hon
    он она они его ее ему еи 他 她 彼 彼女
""")

WOMEN = word_set("""
    mother mum mom mama sister sis daughter wife girlfriend gf fiancee aunt auntie niece grandmother grandma granny
    gran nan nana granddaughter stepmother stepmom stepdaughter landlady
""")
MEN = word_set("""
    father dad papa brother bro son husband hubby boyfriend bf fiance uncle nephew grandfather grandpa granddad grandad
    grandson stepfather stepdad stepson
""")
PEOPLE = (WOMEN | MEN) | word_set("""
    partner spouse ex child kid baby toddler cousin sibling friend bestie buddy mate flatmate roommate housemate
    neighbour neighbor colleague coworker teammate boss manager supervisor mentor client customer landlord tenant
    doctor dentist therapist teacher tutor coach trainer student lawyer accountant vet dog puppy cat kitten
    parents grandparents kids children twins friends neighbours neighbors colleagues
""")
"""What follows "my" when it speaks of someone who may then be he, she or they."""

DETERMINERS = word_set("my our the a an your")
BEFORE_A_THING = word_set("in at near the a an into on")
"""A name after one of these is seldom a person's."""
CARRIES_ON = re.compile(
    r"(?:(?:ok|okay|so|oh) )?(?:and|but|also|what about|how about|what else|anything else|any other)\b"
)
