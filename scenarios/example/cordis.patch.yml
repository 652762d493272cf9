- insert:
    - id: word-count
      name: dsh-example-word-count
