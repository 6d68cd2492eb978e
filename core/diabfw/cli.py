"""The `diabfw` command. Every subcommand is a plugin, imported when it is used."""

import gc
import io
import os
import sys
import traceback

import click

import diabfw.registry as registry
from diabfw.contracts.errors import InputError, StageError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({entry.name for entry in registry.installed("command")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return registry.command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = []
        for name in self.list_commands(ctx):
            try:
                rows.append((name, self.get_command(ctx, name).get_short_help_str(70)))
            except InputError as error:
                rows.append((name, str(error)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="diabfw")
def diabfw() -> None:
    """Diabetes prediction studies from TOML recipes, leak-free by default."""


def main() -> None:
    """Exit with 0 when done, 2 when the user's input is wrong, and 1 for anything else."""
    gc.set_threshold(20_000)  # Most objects are modules and figures, which live on.
    for stream in (sys.stdout, sys.stderr):
        # Windows redirects output as cp1252, which lacks most of the world's letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        registry.manager().hook.diabfw_own_process()
        sys.exit(diabfw.main(prog_name="diabfw", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = 1
    except (InputError, StageError, OSError) as error:
        if os.environ.get("DIABFW_TRACEBACK"):
            traceback.print_exc()
        # A file's headers and labels must not be able to drive the terminal.
        shown = (char if char.isprintable() or char == "\n" else " " for char in str(error))
        click.echo(f"Error: {''.join(shown)}", err=True)
        status = 2 if isinstance(error, InputError) else 1
    sys.stdout.flush()
    sys.stderr.flush()
    # A worker may be minutes into a library's fit, which nothing can cancel.
    os._exit(status)
