-- Each version of each customer. Ada's move of the 5th arrives on the 7th, and is spliced into her past.
{{ config(
    materialized='apply',
    unique_key='id',
    meta={'sequence_by': 'day', 'delete_when': "op = 'D'", 'except_columns': ['op', 'day']}
) }}

select op, id, name, city, day
from {{ ref('customer_feed') }}
where arrived <= date '{{ var("today") }}'
