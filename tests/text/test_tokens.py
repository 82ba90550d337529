import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.text.token_count import estimate_tokens

# The most tokens that any of cl100k_base, o200k_base and voyage3_base makes of each.
COUNTED = {
    "english": ("I went to the support group yesterday and it was so powerful, thanks for asking!", 17),
    "chat": ("haha yeah that's what I thought, we should def go next weekend", 15),
    "code": ("def parse(self, args: list[str]) -> int:\n    return len(args[0].split('--'))", 22),
    "numbers": ("Paid 1,204.50 on 2025-03-14 to +351 912 345 678", 39),
    "base64": ("dGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVyIDEzIGxhenkgZG9ncw==", 39),
    "uuid": ("3f2b8c1e-9a7d-4e55-b0c4-71d9e2a6f803", 35),
    "dutch": ("Het is jammer dat de vergadering van woensdag of donderdag was uitgesteld.", 22),
    "finnish": ("Muutimme viime viikolla uuteen asuntoon järven rannalle.", 22),
    "polish": ("Przeprowadziliśmy się w zeszłym tygodniu do Szczecina.", 23),
    "russian": ("Вчера ездили на дачу, жарили шашлыки.", 23),
    "greek": ("Μετακομίσαμε στην Αθήνα την περασμένη εβδομάδα.", 44),
    "arabic": ("انتقلنا إلى القاهرة في الأسبوع الماضي.", 26),
    "chinese": ("咱们周末爬山吧？顺便烧烤，我带啤酒和鸡翅。", 40),
    "japanese": ("先週、大阪に引っ越しました。", 15),
    "korean": ("주말에 캠핑 갈래? 텐트는 내가 챙길게.", 27),
    "thai": ("เราย้ายไปเชียงใหม่เมื่อสัปดาห์ที่แล้ว", 33),
    "hindi": ("हम पिछले हफ़्ते दिल्ली चले गए।", 32),
    "tamil": ("நாங்கள் கடந்த வாரம் சென்னைக்கு வந்தோம்.", 55),
    "amharic": ("ባለፈው ሳምንት ወደ አዲስ አበባ ሄድን።", 60),
    "emoji": ("🎉 👍🏽 🇵🇹 🦩", 17),
}


@pytest.mark.parametrize("kind", COUNTED)
def test_the_estimate_is_not_below_real_tokenizers(kind):
    text, tokens = COUNTED[kind]
    assert estimate_tokens(text) >= tokens


@pytest.mark.parametrize("kind", ["english", "chat"])
def test_little_is_wasted_on_english(kind):
    text, tokens = COUNTED[kind]
    assert estimate_tokens(text) <= 1.25 * tokens


@settings(derandomize=True)
@given(st.lists(st.text(st.characters()), max_size=4))
def test_lines_add_up_to_between_a_quarter_of_the_characters_and_the_bytes(lines):
    text = "".join(f"{line}\n" for line in lines)
    assert estimate_tokens(text) == sum(estimate_tokens(f"{line}\n") for line in lines)
    assert len(text) / 4 <= estimate_tokens(text) <= len(text.encode(errors="surrogatepass"))
