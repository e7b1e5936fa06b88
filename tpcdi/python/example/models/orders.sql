{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}

select *
from {{ ref('order_feed') }}
where arrived <= date '{{ var("today") }}'
{% if is_incremental() %}
    and arrived > (select max(arrived) from {{ this }})
{% endif %}
qualify row_number() over (partition by id order by arrived desc) = 1
