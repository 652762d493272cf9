import re

import pytest

from dsh_installcheck.language import LOCALE_VARIABLES, language_of_locale
from tests.tools.messages import messages, translations


def fields(text):
    return set(re.findall(r"\{(\w+)\}", text if isinstance(text, str) else text[-1]))


def test_each_message_has_a_chinese_translation_with_the_same_fields():
    translated = translations()

    assert set(messages()) ^ set(translated) == set()
    assert [one for one, chinese in translated.items() if not "".join(chinese)] == []
    assert [one for one, chinese in translated.items() if fields(one) != fields(chinese)] == []


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW", "LC_ALL": "C"}, "en"),
        ({"LANG": "de_DE", "LANGUAGE": ""}, "en"),
        ({"LANG": "fr_FR", "LANGUAGE": "fr:zh_CN"}, "zh"),
        ({"LANG": "zh_CN", "LANGUAGE": "fr:en_GB:zh_CN"}, "en"),
        ({"LANGUAGE": "C:zh"}, "en"),
    ],
)
def test_the_language_follows_the_locale(monkeypatch, variables, language):
    for name in LOCALE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert language_of_locale() == language
