"""Give each of the plugin's controls a label that stays its own while the page changes, and after it is reloaded."""

import re
from collections import Counter, defaultdict
from typing import Any

Control = dict[str, Any]


def without_numbers(name: str) -> str:
    """Give what stays the same in a name that counts, such as "Refresh (3)". This is compared, and never recorded."""
    return re.sub(r"\d+", "0", name)


class Roster:
    def __init__(self) -> None:
        self._of_element: dict[tuple[str, str, str], str] = {}
        self._of_looks = defaultdict[tuple[str, str, str], list[str]](list)
        self._namesakes = Counter[tuple[str, str, str]]()

    def label(self, visible: list[Control]) -> None:
        """Set the label of each control. No two get the same, and an element keeps its own while its name counts."""
        taken, newcomers = set[str](), []
        for control in visible:
            label = self._of_element.get(_element(control))
            if label is None or label in taken:
                newcomers.append(control)
            else:
                control["label"] = label
                taken.add(label)
        for control in newcomers:
            # A view that is drawn again has new elements for the same controls.
            earlier = self._of_looks[control["view"], control["handler"], control["name"]]
            label = next((one for one in earlier if one not in taken), None)
            if label is None:
                label = self._new_label(control)
                earlier.append(label)
            control["label"] = self._of_element[_element(control)] = label
            taken.add(label)

    def _new_label(self, control: Control) -> str:
        name, slot = control["name"], control["view"].partition(" ")[0] or "the page"
        self._namesakes[name, control["gesture"], slot] += 1
        number = self._namesakes[name, control["gesture"], slot]
        remarks = ", ".join(filter(None, (str(number) if number > 1 else "", control["gesture"])))
        return f'"{name}" ({remarks}) in {slot}' if remarks else f'"{name}" in {slot}'


def _element(control: Control) -> tuple[str, str, str]:
    return control["element"], control["handler"], without_numbers(control["name"])
