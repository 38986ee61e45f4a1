"""`install`, `uninstall` and the `sql` commands that print their scripts."""

from kmeans_sql.api.base import Commands


class ProcedureCommands(Commands):
    def install(
        self,
        *,
        dims: int | None = None,
        model: str | None = None,
        keep_scaling: bool = False,
        schema: str | None = None,
    ) -> list[str]:
        """Install DIST and ST_KMEANS for `dims` columns, or a `model`'s refresh. Returns names."""
        from kmeans_sql.workflows.install import install

        return install(self.engine, schema or self.schema, dims, model, keep_scaling)

    def uninstall(
        self, *, dims: int | None = None, model: str | None = None, schema: str | None = None
    ) -> list[str]:
        """Remove what `install` put in the schema, or only that of `dims` or `model`."""
        from kmeans_sql.workflows.install import uninstall

        return uninstall(self.engine, schema or self.schema, dims, model)

    def sql_install(
        self,
        *,
        dialect: str | None = None,
        dims: int | None = None,
        model: str | None = None,
        keep_scaling: bool = False,
        schema: str | None = None,
    ) -> str:
        """The script that does what `install` does. The dialect defaults to the connection's."""
        from kmeans_sql.workflows import install

        dialect, schema = dialect or self.engine.dialect.name, schema or self.schema
        install.check_keep_scaling(model, keep_scaling)
        if model is None:
            return install.install_script(dialect, schema, dims)
        return install.model_script(self.engine, dialect, schema, dims, model, keep_scaling)

    def sql_uninstall(
        self,
        *,
        dialect: str | None = None,
        dims: int | None = None,
        model: str | None = None,
        schema: str | None = None,
    ) -> str:
        """The script that undoes the one of `sql_install`."""
        from kmeans_sql.workflows.install import uninstall_script

        dialect = dialect or self.engine.dialect.name
        return uninstall_script(dialect, schema or self.schema, dims, model)

    def sql_steps(
        self, *, dialect: str | None = None, dims: int | None = None, k: int | None = None
    ) -> str:
        """The statements of one iteration."""
        from kmeans_sql.workflows.install import steps_script

        return steps_script(dialect or self.engine.dialect.name, dims, k)
