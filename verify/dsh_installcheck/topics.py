"""The table of topics. Each is a folder under checks/. Within a stage, the topics run in this order."""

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
