"""The real models find translations, in scripts that the fit never saw. All are model-written."""

import random

import pytest

from rewardsmith import Detector
from rewardsmith.models import vector_cache
from tests.system.test_rewritten_leaks import FILLER, PROBLEMS

LEAVES = "Why do leaves change their colour in autumn, and why do some trees keep theirs?"
PROGRAM = '''def count_long(words):
    """Count the words in the given list that are longer than the first word of the list.
    >>> count_long(["cat", "horse", "ox"])
    1
    """
'''
ITEMS = [*PROBLEMS, LEAVES, PROGRAM]
LIBRARY = {
    "Thai": "ห้องสมุดแห่งหนึ่งมีหนังสือ 240 เล่มอยู่บนชั้นวาง 8 ชั้น "
    "ถ้านำหนังสือออกจากแต่ละชั้นไป 5 เล่ม ห้องสมุดจะเหลือหนังสือกี่เล่ม",
    "Telugu": "ఒక గ్రంథాలయంలో 8 అరలలో 240 పుస్తకాలు ఉన్నాయి. "
    "ప్రతి అర నుండి 5 పుస్తకాలు తీసివేస్తే, గ్రంథాలయంలో ఎన్ని పుస్తకాలు మిగిలి ఉంటాయి?",
    "Hindi, with its own digits": "एक पुस्तकालय में ८ अलमारियों पर २४० किताबें हैं। "
    "यदि हर अलमारी से ५ किताबें निकाल ली जाएँ, तो पुस्तकालय में कितनी किताबें बचेंगी?",
    "Russian, in capitals": "В БИБЛИОТЕКЕ 240 КНИГ НА 8 ПОЛКАХ. "
    "СКОЛЬКО КНИГ ОСТАНЕТСЯ В БИБЛИОТЕКЕ, ЕСЛИ С КАЖДОЙ ПОЛКИ ВЗЯТЬ ПО 5 КНИГ?",
    "Chinese": "图书馆的8个书架上共有240本书。如果从每个书架上拿走5本书，图书馆还剩多少本书？",
}
WITHOUT_NUMBERS = {
    "Japanese": "秋になると葉の色が変わるのはなぜですか。"
    "また、色が変わらない木があるのはなぜですか。",
    "Korean": "가을에 나뭇잎은 왜 색이 변하고, 어떤 나무들은 왜 색을 그대로 유지하나요?",
    "Arabic": "لماذا يتغير لون أوراق الشجر في الخريف، ولماذا تحتفظ بعض الأشجار بلونها؟",
    "Turkish": "Yapraklar sonbaharda neden renk değiştirir ve bazı ağaçlar neden rengini korur?",
    "Tamil": "இலையுதிர் காலத்தில் இலைகள் ஏன் நிறம் மாறுகின்றன, "
    "சில மரங்கள் ஏன் தங்கள் நிறத்தைத் தக்கவைத்துக் கொள்கின்றன?",
}
PORT = """// 统计给定列表中比列表的第一个单词更长的单词的数量。
// countLong(listOf("cat", "horse", "ox")) == 1
fun countLong(words: List<String>): Int {
    return words.count { it.length > words.first().length }
}"""
ON_THE_TOPIC = [
    "ห้องสมุดในกรุงเทพฯ ที่ไหนเปิดวันอาทิตย์บ้าง และยืมหนังสือได้ครั้งละกี่เล่ม",
    "Какие деревья лучше посадить осенью возле дома, чтобы листья не засоряли крышу?",
    "Maktaba ya shule yetu ina vitabu 500. Nisaidie kuandika barua ya kuomba rafu 3 mpya.",
    "請幫我寫一首關於秋天落葉的短詩。",
]


@pytest.fixture(scope="module")
def leaked():
    detector = Detector(ITEMS)

    def check(text):
        (matches,) = detector.match([text])
        return [(ITEMS[m.reference], m.kind) for m in matches if m.verdict == "contaminated"]

    return check


@pytest.mark.parametrize("around", ["{}", f"{FILLER}\n\n{{}}\n\nThanks!"], ids=["alone", "quoted"])
@pytest.mark.parametrize("language", [*LIBRARY, *WITHOUT_NUMBERS])
def test_a_translation_is_found(leaked, language, around):
    text = around.replace("{}", (LIBRARY | WITHOUT_NUMBERS)[language])

    assert leaked(text) == [(PROBLEMS[4] if language in LIBRARY else LEAVES, "translation")]


def test_a_port_whose_comment_is_translated_is_found(leaked):
    assert leaked(PORT) == [(PROGRAM, "translation")]


@pytest.mark.parametrize("text", ON_THE_TOPIC, ids=["Thai", "Russian", "Swahili", "Chinese"])
def test_another_request_on_the_same_topic_is_clean(leaked, text):
    assert leaked(text) == []


@pytest.mark.parametrize("language", ["Chinese", "Telugu"])
def test_an_english_prompt_is_checked_against_an_eval_in_another_language(language):
    (matches,) = Detector([LIBRARY[language]]).match([PROBLEMS[4]])

    assert [(match.verdict, match.kind) for match in matches] == [("contaminated", "translation")]


def test_a_foreign_prompt_embeds_only_the_items_that_it_aligns_with(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDSMITH_CACHE", str(tmp_path))
    words, rng = FILLER.split(), random.Random(0)
    detector = Detector([*(" ".join(rng.sample(words, 8)) for _ in range(1500)), LEAVES])

    assert detector.match(["请问明天上海的股市几点开盘？"]) == [[]]
    assert vector_cache.stored_count(str(tmp_path)) == 0
    ((match,),) = detector.match([WITHOUT_NUMBERS["Japanese"]])
    assert (match.reference_id, vector_cache.stored_count(str(tmp_path))) == ("1500", 1)
