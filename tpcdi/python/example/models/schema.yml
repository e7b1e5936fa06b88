models:
  - name: customer
    description: A row for each version of a customer.
    columns:
      - name: sk
        data_tests: [unique, not_null]
  - name: sale
    description: A row for each order.
    columns:
      - name: id
        data_tests: [unique]
      - name: city
        data_tests: [not_null]
