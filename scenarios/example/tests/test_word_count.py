def test_an_empty_text_has_no_words(dsh):
    assert dsh.call_tool("word_count", {"text": " "})["text"] == "0 words"


def test_a_conversation_goes_on_after_a_restart(dsh):
    dsh.turn("Count these.", calls=[{"tool": "word_count", "arguments": {"text": "one two three"}}])

    dsh.restart()

    assert "3 words" in str(dsh.turn("And now?")["requests"])
