{# A history or a mirror that APPLY keeps. The model's query gives changes, or a snapshot. #}

{% materialization apply, adapter='tpcdi' %}
  {{ return(tpcdi_materialize('table', tpcdi_build_apply)) }}
{% endmaterialization %}


{# dbt wants a project's own settings under meta. #}
{% macro tpcdi_setting(name) %}
  {% set value = (model.config.meta or {}).get(name, model.config.get(name)) %}
  {{ return(value | join(', ') if value is sequence and value is not string else value) }}
{% endmacro %}


{% macro tpcdi_clause(words, name, end='') -%}
  {%- set value = tpcdi_setting(name) -%}
  {%- if value is not none %}{{ words }} {{ value }}{{ end }}{% endif -%}
{%- endmacro %}


{% macro tpcdi_build_apply(target, exists) %}
  {% set has_changes = tpcdi_setting('sequence_by') is not none %}
  {% set foreign = ['as_of', 'scope', 'max_delete', 'allow_empty'] if has_changes else ['delete_when', 'ignore_null_updates'] %}
  {% if not tpcdi_setting('unique_key') %}
    {% do exceptions.raise_compiler_error('the materialization apply needs a unique_key') %}
  {% endif %}
  {% if config.get('contract').enforced %}
    {% do exceptions.raise_compiler_error('the materialization apply takes no contract, but rules under validate_with') %}
  {% endif %}
  {% for name in foreign if tpcdi_setting(name) is not none %}
    {% do exceptions.raise_compiler_error(name ~ (' cannot go with' if has_changes else ' needs') ~ ' sequence_by') %}
  {% endfor %}

  {{ config.get('sql_header') or '' }}
  {#- As with dbt's snapshots, the flag alone destroys no history. #}
  {% if exists and config.get('full_refresh') is true %}
    drop table {{ target }} cascade;
  {% endif %}
  apply {{ 'changes' if has_changes else 'snapshot' }}
  {{ 'with schema evolution' if tpcdi_setting('schema_evolution') }}
  into {{ target }} from (
    {{ sql }}
  )
  {{ tpcdi_clause('keys (', 'unique_key', ')') }}
  {{ 'ignore null updates' if tpcdi_setting('ignore_null_updates') }}
  {{ tpcdi_clause('apply as delete when', 'delete_when') }}
  {{ tpcdi_clause('sequence by', 'sequence_by') }}
  {{ tpcdi_clause('as of', 'as_of') }}
  {{ tpcdi_clause('scope (', 'scope', ')') }}
  {{ tpcdi_clause('max delete', 'max_delete') }}
  {{ 'allow empty' if tpcdi_setting('allow_empty') }}
  {{ tpcdi_clause('columns * except (', 'except_columns', ')') }}
  {{ tpcdi_clause('stored as scd type', 'scd_type') }}
  {{ tpcdi_clause('track history on', 'track_history_on') }}
  {{ tpcdi_clause('max change', 'max_change') }}
  {{ tpcdi_clause('validate with', 'validate_with') }}
  {{ tpcdi_clause('rejects into', 'rejects_into') }}
  {{ tpcdi_clause('max rejects', 'max_rejects') }}
  {{ 'on conflict replace' if tpcdi_setting('replace_on_conflict') }};
{% endmacro %}
