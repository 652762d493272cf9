- insert:
    - id: dsh-installcheck-broken
      name: dsh-installcheck-broken
    - id: dsh-installcheck-broken-late
      name: dsh-installcheck-broken/late
