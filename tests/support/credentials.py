"""Made-up credentials, put together at run time so that no scanner takes them for real ones."""

import random
import string


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


def api_key(seed=0):
    return "sk" + "-proj-" + noise(48, seed)


def private_key(kind="RSA ", line_break="\n", *, whole=True):
    edge = "-----{} " + kind + "PRIVATE" + " KEY-----"
    lines = [edge.format("BEGIN"), noise(64, 1), noise(64, 2), noise(10) + "=="]
    return line_break.join([*lines, edge.format("END")] if whole else lines)
