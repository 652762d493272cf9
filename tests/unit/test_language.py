import re

import pytest

from dsh_installcheck.language import CHINESE, LOCALE_VARIABLES, _, language_of_locale, sentences, speaking
from dsh_installcheck.report.retelling import retold
from tests.tools.messages import messages, possible_templates, required_templates, retellings, translations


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


def test_each_sentence_of_a_finding_has_a_template_in_chinese():
    known = retellings()

    assert [one for one in required_templates() if one not in known] == []
    assert set(known) - possible_templates() == set()
    assert [one for one, chinese in known.items() if fields(one) != fields(chinese)] == []


@pytest.mark.parametrize(
    "own", ["the reply failed: with the host", "a conversation", "Error: the page", "{0} {head}", "x, " * 2000]
)
def test_a_plugins_own_words_are_not_translated(own):
    with speaking(CHINESE):
        said = retold(f'Pressing "{own[:30]}" in the page throws: {own} (at client.js:3)')

    assert said.startswith("按下页面中的") and own[:30] in said.partition("抛出错误")[0] and own in said


def test_chinese_has_no_space_between_its_own_words_and_a_users_stay():
    with speaking(CHINESE):
        step = _("The copy leaves out {names}.", names=retold("your setting for 我的 项目"))
        both = sentences([step, "", _("It installs.")])

    assert both == "副本中去掉了你对我的 项目的设置\u3002可以安装\u3002"
