{# Each is one transaction, so none needs dbt's renaming of a new relation into the place of the old. #}

{% macro tpcdi_materialize(type, build) %}
  {% set target = this.incorporate(type=type) %}
  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}

  {% set there = adapter.current_type(target) %}
  {% if there and there != type %}
    {% call statement('make_way') %}{{ get_drop_sql(this.incorporate(type=there)) }}{% endcall %}
    {% do adapter.cache_dropped(this) %}
  {% endif %}
  {% call statement('main') %}{{ build(target, there == type) }}{% endcall %}

  {% do apply_grants(target, config.get('grants'), should_revoke=false) %}
  {% do persist_docs(target, model) %}
  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}
  {{ return({'relations': [target]}) }}
{% endmacro %}


{% macro tpcdi_build_table(target, exists) %}
  {{ get_create_table_as_sql(false, target, sql) }}
{% endmacro %}

{% materialization table, adapter='tpcdi' %}
  {{ return(tpcdi_materialize('table', tpcdi_build_table)) }}
{% endmaterialization %}


{% macro tpcdi_build_view(target, exists) %}
  {{ get_create_view_as_sql(target, sql) }}
{% endmacro %}

{% materialization view, adapter='tpcdi' %}
  {{ return(tpcdi_materialize('view', tpcdi_build_view)) }}
{% endmaterialization %}


{% macro tpcdi_build_materialized_view(target, exists) %}
  {% do get_assert_columns_equivalent(sql) if config.get('contract').enforced %}
  {% set creation = get_create_materialized_view_as_sql(target, sql) | trim %}
  {% if exists and adapter.definition(target).rstrip(';') == creation %}
    {{ refresh_materialized_view(target) }} {{ 'full' if should_full_refresh() }};
  {% else %}
    {{ creation }};
  {% endif %}
{% endmacro %}

{% materialization materialized_view, adapter='tpcdi' %}
  {{ return(tpcdi_materialize('materialized_view', tpcdi_build_materialized_view)) }}
{% endmaterialization %}


{# dbt's own would rename a view that is in the way, which only a table can be. #}
{% materialization incremental, adapter='tpcdi' %}
  {% if adapter.current_type(this) != 'table' or should_full_refresh() %}
    {% do adapter.get_incremental_strategy_macro(context, config.get('incremental_strategy') or 'default') %}
    {{ return(tpcdi_materialize('table', tpcdi_build_table)) }}
  {% endif %}
  {{ return(materialization_incremental_default()) }}
{% endmaterialization %}


{% macro tpcdi__get_incremental_default_sql(arg_dict) %}
  {% set strategy = get_incremental_delete_insert_sql if arg_dict['unique_key'] else get_incremental_append_sql %}
  {{ return(strategy(arg_dict)) }}
{% endmacro %}
