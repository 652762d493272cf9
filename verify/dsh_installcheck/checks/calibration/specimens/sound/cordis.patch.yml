- insert:
    - id: dsh-installcheck-sound
      name: dsh-installcheck-sound
