-- Each order, with the city in which its customer lived on that day.
select o.id, o.day, o.total, c.name, c.city
from {{ ref('orders') }} as o
left join {{ ref('customer') }} for valid_time as of o.day as c on c.id = o.customer_id
