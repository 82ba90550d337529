"""The words by which a prompt points back at the conversation."""

import re

from engrain.text.english.vocabulary import ARTICLES, MY_AND_OUR, word_set

THINGS = word_set("it its it's this that that's these those there one ones same")
# Words of other languages for he, she and they that are no common words of English.
OTHERS = word_set("""
    er sie ihn ihm ella ellos ellas elle elles il ils lui lei loro ele ela eles elas hij zij hon
    он она они его ее ему еи 他 她 彼 彼女
""")

DETERMINERS = ARTICLES | MY_AND_OUR | {"your"}
BEFORE_A_THING = word_set("in at near the a an into on")
"""A name after one of these is seldom a person's."""
CARRIES_ON = re.compile(
    r"(?:(?:ok|okay|so|oh) )?(?:and|but|also|what about|how about|what else|anything else|any other)\b"
)
