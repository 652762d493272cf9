"""The table of topics. Each is a folder under checks/. Within a stage, they take their turns in this order."""

TOPICS = (
    "packaging",
    "install",
    "rows",
    "boot",
    "client",
    "expectations",
    "conversation",
    "logs",
    "shutdown",
    "removal",
    "control",
    "calibration",
    "neighbours",
    "profiles",
    "api",
    "upgrade",
    "seams",
    "own_probe",
    "browser",
    "suites",
)
