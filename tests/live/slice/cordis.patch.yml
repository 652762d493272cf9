- insert:
    - id: sample-slice
      name: sample-slice
