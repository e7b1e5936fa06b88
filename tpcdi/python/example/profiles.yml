shop:
  target: dev
  outputs:
    dev:
      type: tpcdi
      path: shop
      threads: 2
