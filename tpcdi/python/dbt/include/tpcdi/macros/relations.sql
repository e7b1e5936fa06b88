{% macro tpcdi__create_schema(relation) -%}
  {% if relation.schema | lower not in ('main', 'temp') %}
    {% call statement('create_schema') %}
      create schema if not exists {{ relation.without_identifier().include(database=false) }}
    {% endcall %}
  {% endif %}
{%- endmacro %}


{% macro tpcdi__drop_schema(relation) -%}
  {% call statement('drop_schema') %}
    drop schema if exists {{ relation.without_identifier().include(database=false) }} cascade
  {% endcall %}
{%- endmacro %}


{% macro tpcdi__make_temp_relation(base_relation, suffix) %}
  {{ return(base_relation.incorporate(path={'schema': 'temp', 'identifier': base_relation.identifier ~ suffix})) }}
{% endmacro %}


{% macro tpcdi__create_table_as(temporary, relation, sql) -%}
  {% set name = relation.include(database=false, schema=not temporary) %}
  {{ config.get('sql_header') or '' }}
  {% if config.get('contract').enforced and not temporary %}
    {{ get_assert_columns_equivalent(sql) }}
    {#- The query may read the table that it replaces. #}
    {% set staged = make_temp_relation(relation, '__dbt_contract').include(database=false) %}
    create or replace temporary table {{ staged }} as ({{ get_select_subquery(sql) }});
    create or replace table {{ name }} {{ get_table_columns_and_constraints() }};
    insert into {{ name }} from {{ staged }};
  {% else %}
    create or replace {{ 'temporary ' if temporary }}table {{ name }} as (
      {{ sql }}
    );
  {% endif %}
{%- endmacro %}


{% macro tpcdi__create_view_as(relation, sql) -%}
  {{ config.get('sql_header') or '' }}
  {{ get_assert_columns_equivalent(sql) if config.get('contract').enforced }}
  create or replace view {{ relation }} as (
    {{ sql }}
  );
{%- endmacro %}


{% macro tpcdi__get_create_materialized_view_as_sql(relation, sql) -%}
  create or replace materialized view {{ relation }} as (
{{ sql }}
)
{%- endmacro %}


{% macro tpcdi__refresh_materialized_view(relation) -%}
  refresh materialized view {{ relation }}
{%- endmacro %}


{% macro tpcdi__alter_column_type(relation, column_name, new_column_type) -%}
  {% call statement('alter_column_type') %}
    alter table {{ relation }} alter column {{ adapter.quote(column_name) }} type {{ new_column_type }}
  {% endcall %}
{%- endmacro %}


{% macro tpcdi__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}


{# The types go by the values, so those of the last load would round the next. #}
{% macro tpcdi__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {{ return(create_csv_table(model, agate_table)) }}
{% endmacro %}


{% macro tpcdi__create_csv_table(model, agate_table) %}
  {% set types = model.config.get('column_types', {}) %}
  {% set sql %}
    create or replace table {{ this.render() }} (
      {%- for name in agate_table.column_names %}
        {{ adapter.quote_seed_column(name | string, model.config.get('quote_columns')) }}
        {{ types.get(name) or adapter.convert_type(agate_table, loop.index0) }}{{ ',' if not loop.last }}
      {%- endfor %}
    )
  {% endset %}
  {% call statement('_') %}{{ sql }}{% endcall %}
  {{ return(sql) }}
{% endmacro %}


{% macro tpcdi__persist_docs(relation, model, for_relation, for_columns) %}
  {% if config.persist_relation_docs() or config.persist_column_docs() %}
    {% do exceptions.raise_compiler_error('the database keeps no comments, so persist_docs must be off') %}
  {% endif %}
{% endmacro %}


{% macro tpcdi__get_binding_char() %}
  {{ return('?') }}
{% endmacro %}


{% macro tpcdi__get_batch_size() %}
  {{ return(1000) }}
{% endmacro %}


{% macro tpcdi__get_catalog(information_schema, schemas) -%}
  {% call statement('catalog', fetch_result=true, auto_begin=false) %}
    select
      table_catalog as table_database,
      table_schema,
      table_name,
      table_type,
      cast(null as varchar) as table_comment,
      column_name,
      ordinal_position as column_index,
      data_type as column_type,
      cast(null as varchar) as column_comment,
      cast(null as varchar) as table_owner
    from information_schema.tables
    join information_schema.columns using (table_catalog, table_schema, table_name)
    where lower(table_schema) in (
      {%- for schema in schemas %}'{{ schema | lower | replace("'", "''") }}'{{ ', ' if not loop.last }}{% endfor -%}
    )
    order by table_schema, table_name, column_index
  {% endcall %}
  {{ return(load_result('catalog').table) }}
{%- endmacro %}
