"""The remedy that fits the error which a finding quotes. These words only explain, and decide nothing."""

import re

from msgspec import structs

from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.language import N_

# The first pattern that is in the message decides.
REMEDIES = {
    r"\b(require|__dirname|__filename) is not defined": N_(
        "An ES module has no `require` or `__dirname`. Use `import`, `createRequire` or `import.meta.dirname`."
    ),
    r"ReferenceError": N_("Import or declare the name before that line uses it, or correct its spelling."),
    r"without inject": N_("Add that service to the plugin's `inject`, or read it with `ctx.get`."),
    r"waits for the service": N_(
        "Correct the name in `inject`, or wait for the service with `ctx.inject` if the plugin can do without it."
        " If another plugin provides it, name that one with --with."
    ),
    r"React error 130": N_("A component in that view is undefined. Check its import against this release of dsh."),
    r"React error (300|310|321)": N_("Call hooks only at the top of a component, and take React from dsh's page."),
    r"React error 31\b": N_("Render a text or an element there, and not an object."),
    r"React error 185": N_("Do not set state while rendering, or in an effect that depends on that state."),
    r"spawn \S+ ENOENT": N_(
        "That program is not on every machine. Listen for the child's 'error' event, and tell the user what to install."
    ),
    r"ENOENT.*/node_modules/": N_('Add that file to "files" in package.json, and find it through `import.meta.url`.'),
    r"ENOENT": N_("That file or folder does not exist for a new user. Create it first, or go on without it."),
    r"Cannot find (module|package)": N_('Add the package to "dependencies", or the file to "files" in package.json.'),
    r"not valid JSON|end of JSON": N_(
        "Catch the error where the JSON is parsed. A file or an answer may hold other text."
    ),
    r"returned invalid output": N_("Make the tool's result and its `output.schema` agree in the field that is named."),
    r"must declare output|parameters must be": N_(
        "Make the tool with `defineTool`, and give it `parameters` and `output`."
    ),
    r"unknown prompt variable": N_(
        "dsh reads {{name}} in a prompt section as a variable. Keep double braces out of it."
    ),
    r"duplicate \w+ route": N_("Register the route inside `ctx.effect`, and return what `register` gives."),
    r"Cannot (read|set) propert|Cannot destructure|Received (undefined|null)": N_(
        "A value is missing at that line. Give it a default, or test for it before it is used."
    ),
    r"is not (a function|a constructor|(async )?iterable)": N_(
        "A value at that line is not what the code expects. Check its name, and what dsh passes or takes there."
    ),
    r"since the element .* covers it": N_(
        "Move or shrink that element, or let users close it. If it is only a backdrop, give it `pointer-events: none`,"
        " and give the panel in it `pointer-events: auto`."
    ),
    r"NO_MATCHING_VERSION": N_("Correct that dependency's range in package.json to one that the registry has."),
}


def with_fitting_remedy(found: Finding) -> Finding:
    if not has_trait(found.check, "quotes-error"):
        return found
    fitting = (remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, found.message))
    return structs.replace(found, remedy=next(fitting, found.remedy))
