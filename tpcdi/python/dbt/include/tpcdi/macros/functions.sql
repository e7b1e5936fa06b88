{# The functions that dbt and its packages call, where our spelling is not the default one. #}

{% macro tpcdi__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro tpcdi__snapshot_get_time() -%}
  cast(now() as timestamp)
{%- endmacro %}

{% macro tpcdi__snapshot_string_as_time(timestamp) -%}
  cast('{{ timestamp }}' as timestamp)
{%- endmacro %}

{% macro tpcdi__safe_cast(field, type) -%}
  try_cast({{ field }} as {{ type }})
{%- endmacro %}

{# A date plus an interval is a date, which has no hours. #}
{% macro tpcdi__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set step = '3 month' if datepart | lower == 'quarter' else '1 ' ~ datepart -%}
  (cast({{ from_date_or_timestamp }} as timestamp) + ({{ interval }}) * interval '{{ step }}')
{%- endmacro %}

{# dbt counts the weeks' boundaries, which are Sundays. #}
{% macro tpcdi__datediff(first_date, second_date, datepart) -%}
  {%- if datepart | lower == 'week' -%}
    (date_diff('day', {{ tpcdi_start_of_week(first_date) }}, {{ tpcdi_start_of_week(second_date) }}) / 7)
  {%- else -%}
    date_diff('{{ datepart }}', cast({{ first_date }} as timestamp), cast({{ second_date }} as timestamp))
  {%- endif -%}
{%- endmacro %}

{% macro tpcdi_start_of_week(day) -%}
  date_trunc('week', cast({{ day }} as timestamp) + interval '1 day')
{%- endmacro %}

{% macro tpcdi__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    array_to_string(array_agg({{ measure }} {{ order_by_clause or '' }})[1:{{ limit_num }}], {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}
