fixed:
  type: tpcdi
prompts:
  path:
    hint: the folder of the database
  schema:
    default: main
  threads:
    type: int
    default: 2
