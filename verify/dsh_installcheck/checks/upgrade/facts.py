from dsh_installcheck import sequence

# What each of the three versions goes through.
ONE_VERSION = (sequence.ADD, sequence.INSTALLED, sequence.DUMP, sequence.BOOT)
