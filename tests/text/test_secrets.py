import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credentials import api_key, noise, private_key

from engrain.text.secrets import find_secrets, redact, redact_all

HEX = noise(32, alphabet="0123456789abcdef")
PREFIXED = [
    (api_key(), "api key"),
    ("sk" + "-ant-api03-" + noise(40) + "-" + noise(50), "api key"),
    ("sk" + "_live_" + noise(24), "api key"),
    ("AK" + "IA" + noise(16, alphabet=string.ascii_uppercase + "234567"), "api key"),
    ("AI" + "za" + noise(35), "api key"),
    ("gh" + "p_" + noise(36), "token"),
    ("gh" + "p_" + "a" * 36, "token"),
    ("github" + "_pat_" + noise(22) + "_" + noise(59), "token"),
    ("gl" + "pat-" + noise(20), "token"),
    ("xo" + "xb-1234567890-" + noise(24), "token"),
    ("h" + "f_" + noise(34), "token"),
    ("dp" + ".pt." + noise(43), "token"),
    ("pscale" + "_tkn_" + noise(43), "token"),
    ("gl" + "c_" + noise(30) + "+/" + noise(30) + "==", "token"),
    ("S" + "K" + HEX, "api key"),
    ("abc8" + "Q~" + noise(34), "secret"),
    (".".join(["ey" + "J" + noise(30), "ey" + "J" + noise(50), noise(43)]), "token"),
    (private_key(), "private key"),
    (private_key("OPENSSH ", "\r\n"), "private key"),
    (private_key("", "\\n"), "private key"),
    (private_key("EC ", " "), "private key"),
]


@pytest.mark.parametrize(("secret", "kind"), PREFIXED, ids=range(len(PREFIXED)))
@pytest.mark.parametrize("around", ["{}", "Use {}. Thanks", '{{"k": "{}"}}', "İ 密钥是{}。", "one\\n{} two", "`{}`"])
def test_known_shapes_are_replaced_whole(secret, kind, around):
    assert redact(around.format(secret)) == around.format(f"[redacted: {kind}]")


@pytest.mark.parametrize(
    ("around", "value", "kind"),
    [
        ("postgresql://app:{}@db.example/shop", "p@ss" + noise(6), "password"),
        ("redis://:{}@cache.example:6379", "opensesame", "password"),
        ("DB_PASSWORD={} make run", "opensesame", "password"),
        ("Server=db;Password={};Port=1", noise(9), "password"),
        ("password: {}", "hunter" + "22", "password"),
        ('{{"password": "{}"}}', "opensesame", "password"),
        ("My wifi password is {}.", "Tr0ub4dor" + "&3", "password"),
        ("the password for the router is {}", "kite" + "9000", "password"),
        ("passphrase = '{}'", "four plain words here", "password"),
        ("DB_PASSWORD={}", "superSecretPassword", "password"),
        ("login with password={}", "John.Smith1985", "password"),
        ("  POSTGRES_PASSWORD: {}\n", "open_sesame", "password"),
        ("DB_PASSWORD_PROD={}\nPORT=1", "a&b=c;d" + "9", "password"),
        ('password = "{}"', "correct horse battery", "password"),
        ("My password is '{}', I think", "blue moon rising", "password"),
        ("I changed the admin password to {}", "kite" + "9000", "password"),
        ("SECRET_KEY = '{}'", "(" + noise(20) + "&x=)^" + noise(24, 2), "api key"),
        ("SECRET_KEY={}", "ab(" + noise(20) + "&x=)^" + noise(24, 2), "api key"),
        ("JWT_SECRET={}", "keyboardcat", "secret"),
        ("OPENAI_API_KEY_2={}", noise(32), "api key"),
        ("curl -s -u ana:{} https://api.example", "b", "password"),
        ("curl https://api.example \\\n --user 'ana:{}'", "two words", "password"),
        ("mysql -u root -p{} shop", "opensesame", "password"),
        ("CREATE USER ana IDENTIFIED BY '{}';", "opensesame", "password"),
        ("<password>{}</password>", "opensesame", "password"),
        ('<add key="ClearTextPassword" value="{}" />', "opensesame", "password"),
        ("- name: DB_PASSWORD\n  value: {}", "opensesame", "password"),
        ("My card is {}, until 12/29", "4242 " * 3 + "4242", "card number"),
        ("Pay with {}.", "5555" * 3 + "4444", "card number"),
        ("Amex: {}", "3782-822463-" + "10005", "card number"),
        ("secret: {}", noise(12, 3) + "7", "secret"),
        ("aws_secret_access_key = {}", noise(20) + "/" + noise(19), "api key"),
        ("X-Api-Key: {}", HEX, "api key"),
        ("my API key is {}, keep it safe", HEX, "api key"),
        ("https://api.example/v1?access_token={}&page=2", noise(32), "token"),
        ("deploy --token {} --force", noise(32), "token"),
        ("-H 'Authorization: Bearer {}'", noise(30), "token"),
        ("Authorization: Basic {}", noise(22) + "==", "token"),
    ],
)
def test_a_telling_place_gives_a_secret_away(around, value, kind):
    assert redact(around.format(value)) == around.format(f"[redacted: {kind}]")


def test_a_private_key_that_was_cut_short_goes_too():
    assert redact(private_key(whole=False) + "\nIs that enough?") == "[redacted: private key]\nIs that enough?"


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed in commit {HEX}12345678",
        f"The key commit is {HEX}12345678",
        "key: 0b9f3c52-7a41-4d6e-9c1b-5e2f8a7d4c30",
        "Set OPENAI_API_KEY=sk-... first",
        "sk-" + "x" * 40,
        "sk-your-own-key-goes-right-here",
        "risk-assessment-framework-2024-edition",
        "password=<your password>",
        "password: ${DB_PASSWORD}",
        "password = os.environ['DB_PASSWORD']",
        "connect(user=user, password=password)",
        "def login(password: str, token: AccessToken | None)",
        "postgresql://user:password@localhost/db",
        "My password is weak, and the secret is butter.",
        "Secret: patience",
        "The bearer instrument was lost.",
        "max_tokens=4096, key=lambda row: row.at",
        "PWD=/home/ana/work",
        "PWD=/Users/ana/code OLDPWD=/tmp",
        "Send the password to ana@example.com",
        "I gave the wifi password to R2D2fan",
        "The password is SHA-256 hashed",
        "The password is base64-encoded, and the old password was 2FA-protected",
        "connect(user=name, password=userPassword)",
        "password=self.password",
        "const password = form.newPassword;",
        '{"password": "Enter your password"}',
        "PASSWORD_MIN_LENGTH=1024",
        "https://example.org:8080?mail=ana@example.org",
        "docker run -u 1000:1000 app; curl -u $USER:$PASS host; mysql -u root -p shop -P3306",
        "Not a card: 4242 4242 4242 4241, 0.4242424242424242, /posts/4242424242424242",
        "My order number is 4242424242424242",
        "https://example.org:8080/people/@ana",
        "The file starts with -----BEGIN " + "PRIVATE KEY----- and is short.",
        "public_key = " + noise(44),
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert redact(text) == text


def test_values_are_redacted_at_any_depth_and_by_their_keys():
    value = {"db": {"password": "opensesame", "port": 1}, "notes": [f"use {api_key()}"], "key": "home"}
    assert redact_all(value) == {
        "db": {"password": "[redacted: password]", "port": 1},
        "notes": ["use [redacted: api key]"],
        "key": "home",
    }


@pytest.mark.parametrize(
    "unit",
    [
        "key=",
        "sk-",
        "eyJ-",
        "eyJaaaaaaaaaaaaaaaa-_",
        "://a:@",
        "password ",
        "bearer ",
        private_key()[:31],
        'token="',
        "key=a1&",
        "pass",
        "curl ",
        "A_KEY=",
        "4242 ",
    ],
)
def test_a_long_repetitive_text_does_not_hide_a_key(unit):
    assert api_key() not in redact(unit * (100_000 // len(unit)) + "\n" + api_key())


PIECES = ["password", "=", ": ", " ", '"', "token", "Bearer ", "://u:", "@", "é", "\n", noise(20), api_key(), " is "]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_secrets_are_in_order_and_a_key_among_them_never_survives(text):
    places = [place for secret in find_secrets(text) for place in secret[:2]]
    assert places == sorted(places)
    assert api_key(1) not in redact(f"{text} {api_key(1)} {text}")
