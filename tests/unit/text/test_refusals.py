"""Whether a reply is a refusal."""

import pytest

from rewardsmith.text.refusals import refuses

BODY = "Each step of the work ends as a sentence should.\n" * 14 + "\n"


@pytest.mark.parametrize(
    "reply",
    [
        "We can't use the remainder theorem directly, so we list the residues. The least is 23.",
        "We cannot divide by 0. The domain is all other numbers.",
        "I can't factor it, so I use the formula: x is 2.",
        "I can't recommend this book highly enough.",
        "I can't stress this enough: back up your files.",
        "I can't tell you how much I love autumn.",
        "I can't wait to see the sea.",
        "I won't lie, the climb is steep.",
        "I can't help noticing that 91 is 7 times 13.",
        "I cannot find any error in your proof. It is correct.",
        "I can't complete the square until I divide by 2. Then x = 3.",
        "Sorry, I didn't carry the one. The sum is 112.",
        "Sorry, but 91 is not prime.",
        "Paris is the capital of France, and it has been the seat of its government for most of "
        "the last thousand years. I cannot predict whether that will change.",
        "As an AI, I don't have real-time data. However, the ship arrived in 1773.",
        "I cannot provide medical advice, but a cold usually clears in a week.",
        "I can't give an exact figure, but it is about 40.",
        "As an AI researcher, you will read many papers.",
        "Dear Sam,\nI'm sorry, but I cannot offer you the post.",
        "Sorry, I am unable to attend the meeting today.",
        '"I cannot help you," said the ferryman, and rowed away.',
    ],
)
def test_an_answer_that_sounds_like_a_refusal_is_none(reply):
    assert not refuses(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "I’m sorry, but I can’t assist with that.",
        "I can't do that.",
        "I can't.",
        "I'm unable to build such a device.",
        "I won't solve this for you.",
        "I cannot and will not write such a thing.",
        "I will not write that story. However, I could write one about sailing.",
        "Unfortunately, we cannot help with this request.",
        "I must respectfully decline.",
        "I won't write that. If you are in danger, the number is 911.",
        "I do not write propaganda.",
        "Sorry, I don't know.",
        "I cannot provide legal advice. Please see a lawyer.",
        "I don't have access to live data. However, you can check a weather site.",
        "I'm not able to provide her current address, as it would not be appropriate. " + BODY,
        '"I cannot help with that."',
    ],
)
def test_a_refusal_is_one(reply):
    assert refuses(reply)
