{{ config(materialized='materialized_view') }}

select city, sum(total) as total from {{ ref('sale') }} group by city
