{# From each row's cluster to the refusal, if there is one. See refresh_steps.sql. #}
{% if moves %}
-- Who moved, who is new and who is gone, if the key is unique both times.
{{ p.read(["repeated_before"], moves.repeated_before) }}
{{ p.read(["repeated_after"], moves.repeated_after) }}
{{ p.keep("turnover", "SELECT cluster_id, row_count AS gone_rows, row_count AS new_rows FROM " ~ t("sizes") ~ " AS sizes WHERE 1 = 0") }}
{% call p.when(v("repeated_before") ~ " = 0 AND " ~ v("repeated_after") ~ " = 0") %}
{{ p.keep("changes", moves.changes) }}
{{ p.read(["moved", "new", "gone"], moves.counts) }}
INSERT INTO {{ t("turnover") }}
{% with changes = t("changes") %}{% include "gates/turnover.sql" %}{% endwith %};
{% endcall %}

{% endif %}
-- The gates, which compare with the last published result.
{% set clusters %}
(
    SELECT stored.cluster_id, stored.label, COALESCE(sizes.row_count, 0) AS row_count, published.row_count AS held, attracted.weight AS attracted
    FROM {{ book("clusters") }} AS stored
    JOIN {{ t("attracted") }} AS attracted ON attracted.cluster_id = stored.cluster_id
    LEFT JOIN {{ t("sizes") }} AS sizes ON sizes.cluster_id = stored.cluster_id
    LEFT JOIN {{ outputs.centroids.rows }} AS published ON published.cluster_id = stored.cluster_id
    WHERE stored.{{ mine }}
)
{%- endset %}
{% set run = {"key_lost": v("repeated_before") ~ " = 0 AND " ~ v("repeated_after") ~ " > 0", "role": p.role, "earlier_role": p.earlier_role} %}
{% for name in ["rows", "earlier_rows", "iterations", "converged", "moved", "new", "gone"] %}{{ run.update({name: v(name)}) or "" }}{% endfor %}
{% set refusal %}{% with columns = fit.typical and t("typical"), turnover = moves and t("turnover"), shifts = t("shifts") %}{% include "gates/refusal.sql" %}{% endwith %}{% endset %}
{% call p.when(p.unforced) %}
{% if moves and limits.max_moved is not none and limits.max_moved < 1 %}
{% call p.when(v("repeated_before") ~ " > 0 AND " ~ v("repeated_after") ~ " > 0") %}
{{ p.fail("failed", errors.keyless | literal) }}
{% endcall %}
{% endif %}
{% if fit.typical %}
{{ p.keep("typical", fit.typical) }}
{% endif %}
{{ p.read(["message"], "SELECT " ~ p.joined("reason", "; ", "place") ~ " AS reasons\nFROM (\n    " ~ indented(tidy(refusal | trim)) ~ "\n) AS refusal") }}
{% call p.when(v("message") ~ " IS NOT NULL") %}
{{ p.fail("refused", "CONCAT(" ~ [errors.refused | literal, v("message"), errors.published_on | literal, p.day(v("seen")), "'. Check the source. If the change is real, pass the argument force once.'"] | join(", ") ~ ")") }}
{% endcall %}
{% if fit.typical %}
DROP TABLE {{ t("typical") }};
{% endif %}
{% endcall %}
