from dsh_installcheck import sequence

# The stages of each of the three installs: old, new, and old again.
ONE_VERSION = (sequence.ADD, sequence.INSTALLED, sequence.DUMP, sequence.BOOT)
