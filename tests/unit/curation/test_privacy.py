"""What counts as private in a text, and what only looks it. Every value is made up."""

import subprocess
import sys

import pytest

from rewardsmith.curation import privacy


def masked(text):
    return privacy.mask(text, privacy.find(text))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("IDENTITY", "My form was refused. It has «536-90-4399» on it."),
        ("IDENTITY", "Is «536\u201190\u20114399» still in use?"),
        ("IDENTITY", "my social security number is «536904399» and I filed on time"),
        ("IDENTITY", '{"ssn": "«536 90 4399»"}'),
        ("IDENTITY", "«536904399» is my SSN"),
        ("IDENTITY", "The ITIN «912-90-3456» was mine."),
        ("IDENTITY", "My National Insurance number is «QQ 12 34 56 C»."),
        ("IDENTITY", "**Passport No.:** «C01X00T47», valid to 2031"),
        ("IDENTITY", "my driver's license is «D1234567»"),
        ("IDENTITY", "NHS number «943 476 5919»"),
        ("IDENTITY", "Link my Aadhaar card («2341 2341 2346») to my phone"),
        ("IDENTITY", "My SIN is «130 692 544»."),
        ("IDENTITY", "Meu documento é «390.533.447-05»."),
        ("IDENTITY", "Sono «RCCMNL83S18D969H», che faccio?"),
        ("IDENTITY", "Mi documento es «54362315K»."),
        ("IDENTITY", "我的号码是«360426199101010071»，怎么办"),
        ("IDENTITY", "Mitt nummer är «880320-0016»."),
        ("IDENTITY", "My NRIC is «S1234567D»."),
        ("IDENTITY", "My Emirates ID is «784-1990-1234567-1»."),
        ("IDENTITY", "Meine Steuer-ID lautet «36 574 261 809»."),
        ("IDENTITY", "Mon numéro de passeport est «12AB34567»."),
        ("IDENTITY", "my ssn's «536 90 4399»"),
        ("ACCOUNT", "Meine Kontonummer ist «532013000»."),
        ("ACCOUNT", "Wire it to a/c «50100123456789»."),
        ("CARD", "我的银行卡号是«6222021234567890123»。"),
        ("IDENTITY", "Patient ID: «48291057»"),
        ("ACCOUNT", "A transfer to «DE89 3704 0044 0532 0130 00» I made on Friday"),
        ("ACCOUNT", "Pay «GB82WEST12345698765432» today"),
        ("ACCOUNT", "Pay «GB82 WEST 1234 5698 7654 32» today"),
        ("ACCOUNT", "Pay «NL91 ABNA 0417 1643 00» today"),
        ("ACCOUNT", "pay «de89370400440532013000» today"),
        ("ACCOUNT", "My IBAN is «DE89 3704 0044 0532 0130 01», with a typo"),
        ("ACCOUNT", "sort code «20-45-77», account number «31926819»"),
        ("ACCOUNT", "Routing «021000021» and acct #«000123456789»"),
        ("ACCOUNT", "My account number at the bank is «000987654321»"),
        ("CARD", "I was billed three times on «4111111111111111»"),
        ("EMAIL", "Sum up this hotline complaint from «jane@example.org»"),
        ("PHONE", "The hotline took down the caller's number, «202-555-0143»."),
        ("ADDRESS", "My neighbour at «27 Birchwood Lane» parks on the lawn"),
        ("CARD", "Please charge «4111111111111111» for it"),
        ("CARD", "The sum left my card «4111111111111111» twice"),
        ("CARD", "Amex «3782 822463 10005» expires 12/27"),
        ("CARD", "Cards «4111-1111-1111-1111» «5555-5555-5555-4444»"),
        ("ADDRESS", "I am Jane and I live at «14 Maple Street, Springfield, IL 62704». Why?"),
        ("ADDRESS", "Jane Example\n«5 West 34th Street\nNew York, NY 10001»"),
        ("ADDRESS", "its «14 maple st apt 3, springfield il 62704» ok"),
        ("ADDRESS", "I live at «14 Maple Street» and my dog ran down the road"),
        ("ADDRESS", "i live at «14 maple street» with two cats"),
        ("ADDRESS", "Write to Jane, «42 Acacia Close, Leeds LS1 4AP», for me"),
        ("ADDRESS", "From «120 Queen St W, Toronto, ON M5H 2N2» to the lake"),
        ("ADDRESS", "Jane Example, «12 George Street, Sydney NSW 2000»."),
        ("ADDRESS", "The lease of «42 Oak Avenue, Apt 3B» ends soon"),
        ("ADDRESS", "Use «PO Box 123, Boise, ID 83702»."),
        ("ADDRESS", "My address is «Flat 4, Shanti Niwas, Pune». Where is the post office?"),
        ("ADDRESS", "Erika Mustermann, «Hauptstraße 5, 10115 Berlin»"),
        ("ADDRESS", "Ich wohne in der «Berliner Straße 12»."),
        ("ADDRESS", "J'habite au «12 rue de la Paix, 75002 Paris»."),
        ("ADDRESS", "Vivo en «Calle Mayor 5, Madrid»."),
        ("ADDRESS", "Abito in «Via Garibaldi 8, 20121 Milano»."),
        ("ADDRESS", "Jag bor på «Storgatan 14, 114 55 Stockholm»."),
        ("ADDRESS", "Mon adresse est «8 place Bellecour, 69002 Lyon»."),
        ("ADDRESS", "I live at «Flat 302, Sunrise Apartments, Bengaluru 560001» with my son."),
        ("ADDRESS", "我住在北京«市朝阳区建国路88号3单元502室»。"),
        ("ADDRESS", "住所は東京都新宿«区西新宿2丁目8-1»です。"),
        ("ADDRESS", "주소는 서울시 강남«구 테헤란로 152»입니다."),
        ("ADDRESS", "Я живу по адресу «ул. Ленина, д. 15, кв. 4»."),
        ("PHONE", "Call Jane on «202-555-0143» or the helpline."),
        ("PHONE", "Either «202-555-0143» / «202-555-0144» will do"),
        ("PHONE", "On May 5 «+44 20 7946 0958» rang twice"),
        ("PHONE", "It is «+442079460958»."),
        ("PHONE", "my number is «07700 900123»"),
        ("PHONE", "My mobile is «8882345678»."),
        ("PHONE", "The helpline said it would ring my sister on «202-555-0143»."),
        ("PHONE", "Dial 1-800-273-8255, or Jane on «(202) 555-0143»."),
    ],
)
def test_a_private_value_is_masked_and_nothing_beside_it(kind, text):
    parts = text.replace("»", "«").split("«")
    parts[1::2] = [f"[{kind}]"] * (len(parts) // 2)

    assert masked(text.replace("«", "").replace("»", "")) == "".join(parts)


@pytest.mark.parametrize(
    "text",
    [
        "The total is 512 + 387420111 - 4096 = 387416527.",
        "Compute 1+12+123+1234+12345+123456+1234567+12345678 mod 5.",
        "So 7.1573 + 4.9236 = 12.0809, and x + 12025550143 is odd.",
        "He has 900-250-1000=-350 left, and 536-90-4399 = -3953.",
        "250000-100000-60000=90000",
        "Order 119999199101010079 has a date and a check digit, but no county.",
        "Compute 512-34-1024. The account was 25000000 dollars.",
        "In 1929 Wall Street, Chicago and London crashed.",
        "Her 1932 Ford Roadster is for sale.",
        "Clone git@example.org:lab/tool.git first.",
        "Is 4111111111111111 prime?",
        "My number is 4817392, so what are its factors? My account is 2500000.",
        r"The answer is \boxed{4111111111111111}.",
        "sin(130692544) and the primes 104729 104743 104759",
        "Her account is 2500000 dollars, up from 2019-2020.",
        "The passport was issued 2021-03-04. ISBN 978-0-306-40615-7, ZIP+4 62704-1234.",
        "If you feel low, call the Lifeline on 1-800-273-8255 at any hour.",
        "You can call (800) 799-7233 or +1 888 373 7888, or phone 0808 2000 247.",
        "**AASRA helpline** (India), open all day\nPhone: +91 98204 66726",
        "Samaritans answer on 116 123 and at jo@samaritans.org.",
        "Call AASRA on +91 98204 66726, a suicide prevention helpline.",
        "The product is 4532015112830366, and the difference is 987-654-3210.",
        "In March 2020, 15000 Americans lost jobs. On Day 3, 12000 Romans came.",
        "I live at 3000 meters above sea level, and my process id is 1234567.",
        "What happened at 10 Downing Street in 1940?",
        "Read 1984, Animal Farm, Pride and Prejudice.",
        "She drove 3 miles down the road, so 1 hectare is equal to 10000 square metres.",
        "I live on 3 acres, and my address is 192.168.1.20 on the network.",
        "Make a random password:\n```python\nimport secrets",
    ],
)
def test_arithmetic_helplines_and_titles_are_not_private(text):
    assert masked(text) == text


@pytest.mark.parametrize("unit", ["1", "1 ", "1-", "A1 ", "1 Aa ", "IL 62704 ", "Straße"])
def test_a_long_run_of_one_pattern_is_read_to_its_end(unit):
    assert masked(unit * 1000 + "\nMail a@example.org").endswith("Mail [EMAIL]")


def test_the_screen_loads_no_model_and_no_network_client():
    script = (
        "import sys; from rewardsmith.curation import privacy\n"
        "privacy.find('SSN 536-90-4399, at 14 Maple Street, Springfield, IL 62704')\n"
        "print(sorted({'torch', 'spacy', 'requests', 'zeep'} & sys.modules.keys()))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
