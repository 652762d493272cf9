"""An older record becomes today's as it is opened, here and nowhere else. The stored files are never changed.

A cell's `sequence` says which edition of the stages made it:

1. There was no calibration, first use or reading of code, and a scenario's turns ran on the command line.
2. Failed connections were not watched, the cell's files were not listed, and the sandbox and the browser had to
   be asked for. No feature was called, no control was pressed, and a conversation had one turn.
3. The probe kept the text of an error and not its throw, and no command had a limit on its memory.
"""
