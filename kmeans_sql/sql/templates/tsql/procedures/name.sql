{# The classic routines are known in upper case. #}
{{ name | upper }}
