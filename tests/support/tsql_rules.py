"""What SQL Server 2017 refuses though its parser, and often Babelfish, accept it."""

import itertools

from tests.support.tsql_tree import (
    bare,
    calls,
    derived_tables,
    groups,
    is_in,
    is_name,
    is_query,
    outputs,
    selects,
    split,
    tree,
    words,
)


def _set(text):
    return set(text.split())


AGGREGATES = _set("AVG COUNT COUNT_BIG MAX MIN STDEV STDEVP STRING_AGG SUM VAR VARP")
RANKINGS = _set("CUME_DIST DENSE_RANK FIRST_VALUE LAG LAST_VALUE LEAD NTILE RANK ROW_NUMBER")
# Add a function here once its documentation shows that SQL Server 2017 has it.
FUNCTIONS = _set(
    """ABS APPLOCK_MODE APPLOCK_TEST CAST CEILING CHAR CHARINDEX CHECKSUM COALESCE COL_LENGTH CONCAT CONCAT_WS
    CONVERT COS CURRENT_TRANSACTION_ID DATALENGTH DATEADD DATEDIFF DATEDIFF_BIG DAY DB_ID DB_NAME
    ERROR_LINE ERROR_MESSAGE ERROR_NUMBER ERROR_SEVERITY ERROR_STATE EXP FLOOR FORMAT FORMATMESSAGE
    HASHBYTES HAS_PERMS_BY_NAME IIF ISNULL JSON_QUERY JSON_VALUE LEFT LEN LOG LOG10 LOWER LTRIM
    MONTH NCHAR NEWID NULLIF OBJECTPROPERTY OBJECT_DEFINITION OBJECT_ID OBJECT_NAME
    OBJECT_SCHEMA_NAME OPENJSON PARSENAME PATINDEX PI POWER QUOTENAME REPLACE REPLICATE REVERSE RIGHT
    ROUND RTRIM SCHEMA_ID SCHEMA_NAME SERVERPROPERTY SIGN SIN SQRT SQUARE STR STRING_SPLIT STUFF
    SUBSTRING SYSUTCDATETIME TRIM TRY_CAST TRY_CONVERT TYPE_NAME UNICODE UPPER XACT_STATE YEAR"""
)
# Words after which a parenthesis opens no call, and words that come before a name of the user's.
NO_CALLS = _set(
    """ALL AND ANY APPLY AS BETWEEN BINARY BY CASE CHECK DATETIME2 DECIMAL DISTINCT ELSE EXEC EXECUTE
    EXISTS FLOAT FROM GROUP HAVING IDENTITY IF IN JOIN KEY LIKE NOT NUMERIC NVARCHAR ON OPTION OR
    OVER RAISERROR RETURN SELECT TABLE THEN TOP UNION UNIQUE VALUES VARBINARY VARCHAR WHEN WHERE
    WHILE WITH"""
)
BEFORE_NAMES = _set(". AS FUNCTION INSERT INTO PROCEDURE REFERENCES TABLE WITH")
MAX_EXPANSION = 65_535


def broken_rules(sql):
    """A message for each rule that the text breaks, with SQL Server's error number."""
    root, found = tree(sql), []
    for group in groups(root):
        found += _spellings(group)
        for call in calls(group):
            found += _functions(*call)
        for select in selects(group):
            for rule in (_grouping, _ordering, _columns, _outer_references, _expansion):
                found += rule(select)
        if group is not root:
            found += _subqueries(group)
    if _case_depth(root) > 10:
        found.append("125: CASE is nested more than 10 deep")
    return list(dict.fromkeys(found))


def _spellings(group):
    for first, second in itertools.pairwise(["", *group]):
        if (first, second) in ((":", ":"), ("|", "|")) or is_in(second, {"TRUE", "FALSE"}):
            yield f"102: T-SQL has no {first}{second}"
    if "INSERT" in group and "VALUES" in group:
        rows = itertools.takewhile(lambda item: item != ";", group[group.index("VALUES") :])
        if sum(isinstance(row, list) for row in rows) > 1000:
            yield "10738: INSERT has more than 1,000 rows"


def _functions(before, name, inside, after):
    if is_in(before, BEFORE_NAMES) or name[0] in '["' or name in NO_CALLS:
        return
    window = after[1] if after[:1] == ["OVER"] else None
    if name not in FUNCTIONS | AGGREGATES | RANKINGS:
        yield f"195: {name} is no known function"
    if name == "POWER" and all(
        is_in(item, {"-", "."}) or str(item).isdigit() for item in split(inside)[0]
    ):
        yield "POWER has the type of its base, so this one is rounded"
    if name == "ROUND" and len(split(inside)) < 2:
        yield "189: ROUND needs a length"
    if name in RANKINGS and "ORDER" not in (window or ()):
        yield f"4112: {name} needs ORDER BY"
    if window is not None and inside[:1] == ["DISTINCT"]:
        yield "10759: DISTINCT is used with OVER"
    if (
        window
        and "ORDER" in window
        and any(map(_is_constant, split(window[window.index("ORDER") + 2 :])))
    ):
        yield "5309: a window is ordered by a constant"
    if name in AGGREGATES and window is None:
        inner = {word for group in groups(inside) for _, word, _, _ in calls(group)}
        if inner & AGGREGATES or "SELECT" in words(inside):
            yield f"130: {name} holds a subquery or an aggregate"


def _grouping(select):
    aliases = _new_names(select)
    for item in split(select["GROUP"]):
        if _is_constant(item):
            yield "164: GROUP BY has a position or a constant"
        if "SELECT" in words(item):
            yield "144: GROUP BY has a subquery"
    for clause in ("GROUP", "WHERE", "HAVING"):
        if used := aliases & _names(select[clause]) - _qualified(select[clause]):
            yield f"207: {clause} uses the alias {min(used)}"


def _ordering(select):
    keys = [
        item[:-1] if is_in(item[-1], {"ASC", "DESC"}) else item for item in split(select["ORDER"])
    ]
    for key in keys:
        if len(key) > 1 and (used := _new_names(select) & _names(key)):
            yield f"207: an expression in ORDER BY uses the alias {min(used)}"
        if len(key) > 1 and _is_constant(key):
            yield "408: ORDER BY has a constant"
        if keys.count(key) > 1:
            yield "169: ORDER BY has a column twice"
        if "SELECT" in words(key) and select["SELECT"][:1] == ["DISTINCT"]:
            yield "145: SELECT DISTINCT is ordered by what it does not select"


def _subqueries(group):
    if group[:1] == ["WITH"] and "SELECT" in group:
        yield "156: a subquery starts with WITH"
    for select in selects(group):
        if "UNION" in group and "SELECT" in words(select["ORDER"]):
            yield "104: a UNION is ordered by what it does not select"
        if select["ORDER"] and not (_is_limited(select) or select["FOR"]):
            yield "1033: a subquery has ORDER BY without a row limit"


def _columns(select):
    for table, given in derived_tables(select):
        if is_query(table) and not given:
            named = [name for name, _ in outputs(selects(table)[0]) if name != "*"]
            if None in named:
                yield "8155: a derived table has a column without a name"
            elif len(set(named)) < len(named):
                yield "8156: a derived table has two columns of one name"


def _outer_references(select):
    """A column is known to be outer by its qualifier, or if every table here lists its columns."""
    tables, own = list(derived_tables(select)), _names(select["FROM"])
    listed = (
        len(tables) == 1
        and select["FROM"][:1] == [tables[0][0]]
        and "JOIN" not in own
        and tables[0][1]
    )
    for group in groups(select["SELECT"]) if select["FROM"] else ():
        if is_query(group):
            break
        for _, name, inside, after in calls(group):
            if name in AGGREGATES and after[:1] != ["OVER"]:
                columns = set(_references(inside))
                outer = [
                    (q, c)
                    for q, c in columns
                    if (q not in own if q else listed and c not in listed)
                ]
                if outer and len(columns) > 1:
                    yield f"8124: {name} mixes an outer column with others"


def _expansion(select):
    if sum(size for _, size in _sizes(select)) > MAX_EXPANSION:
        yield "8632: the columns expand to more than 65,535 names and constants"


def _sizes(select):
    """Each column's names and constants, once those of derived tables are copied into it."""
    inner = {}
    for table, _ in derived_tables(select):
        for source in selects(table)[:1]:
            if not (_is_limited(source) or source["GROUP"] or "UNION" in table):
                inner.update(_sizes(source))
    for name, expression in outputs(select):
        yield from inner.items() if name == "*" else [(name, _size(expression, inner))]


def _size(node, inner):
    """`CASE x WHEN` counts x once for each branch."""
    total, operands, start = 0, [], None
    for previous, item, next_centers in zip(["", *node], node, [*node[1:], ""], strict=False):
        if isinstance(item, list):
            total += _size(item, inner)
        elif item == "CASE":
            start = total
        elif item == "WHEN" and start is not None:
            operands.append(total - start)
            start = None
        elif item == "WHEN":
            total += operands[-1]
        elif item == "END" and operands:
            operands.pop()
        elif _is_column(previous, item, next_centers):
            total += inner.get(bare(item), 1)
        else:
            total += item[0].isdigit() and previous != "."
    return total


def _case_depth(node, depth=0):
    deepest = start = depth
    for item in node:
        if isinstance(item, list):
            deepest = max(deepest, _case_depth(item, depth))
        else:
            depth = max(depth + (item == "CASE") - (item == "END"), start)
            deepest = max(deepest, depth)
    return deepest


def _is_column(previous, item, next_centers):
    keywords = {"END", "IS", "N", "COLLATE", *NO_CALLS}
    is_call = isinstance(next_centers, list)
    return is_name(item) and not (
        is_call or item in keywords or previous == "AS" or next_centers == "."
    )


def _references(node):
    for group in groups(node):
        padded = ["", "", *group, ""]
        for before, previous, item, next_centers in zip(
            *(padded[i:] for i in range(4)), strict=False
        ):
            if _is_column(previous, item, next_centers):
                yield bare(before) if previous == "." else "", bare(item)


def _names(node):
    return {bare(word) for word in words(node) if is_name(word)}


def _qualified(node):
    pairs = itertools.pairwise(words(node))
    return {bare(word) for before, word in pairs if before == "."}


def _new_names(select):
    """The aliases that can be no column of the FROM clause, as far as the text shows."""
    known = _names(select["FROM"]).union(*(_names(value) for _, value in outputs(select)))
    return {name for name, _ in outputs(select) if name} - known


def _is_constant(node):
    return not any(_references(node)) and "SELECT" not in words(node)


def _is_limited(select):
    return bool(select["OFFSET"]) or "TOP" in select["SELECT"][:2]
