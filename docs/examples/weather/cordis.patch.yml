- insert:
    - id: weather
      name: dsh-example-weather
