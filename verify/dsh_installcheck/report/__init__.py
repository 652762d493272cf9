"""Results, for people and for other programs. Text from plugins stays text in each."""
