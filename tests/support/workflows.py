"""Run the commands of a GitHub workflow here. Steps that use other people's actions are passed over."""

import re
import subprocess
from pathlib import Path

import yaml


class StepFailedError(AssertionError):
    pass


class Runner:
    def __init__(self, checkout, temporary, env, **context):
        self.checkout, self.temporary, self.env = checkout, temporary, env | {"RUNNER_OS": "Linux"}
        self.context = {"runner.temp": str(temporary), **context}
        self.summary, self.passed_over = temporary / "summary.md", []
        temporary.mkdir(exist_ok=True)

    def job(self, workflow, name):
        steps = yaml.safe_load((self.checkout / workflow).read_text())["jobs"][name]["steps"]
        return self._steps(steps, dict(self.context), None)

    def _steps(self, steps, context, action):
        def value(expression):
            """As much of GitHub's language as these workflows use."""
            if " || " in expression:
                return next(filter(None, map(value, expression.split(" || "))), "")
            if " && " in expression and not expression.startswith("always()"):
                return all(map(value, expression.split(" && ")))
            if " == " in expression:
                return value(expression.split(" == ")[0]) == expression.split(" == ")[1].strip("'")
            name = expression.removeprefix("always() && ")
            return not value(name[1:]) if name.startswith("!") else context.get(name, "")

        def fill(text):
            return re.sub(r"\$\{\{ (.+?) \}\}", lambda match: value(match[1]), str(text))

        for step in (step for step in steps if "if" not in step or value(step["if"])):
            outputs = {}
            if step.get("uses", "").startswith("./"):
                outputs = self._action(self.checkout / step["uses"], {k: fill(v) for k, v in step["with"].items()})
            elif "uses" in step:
                self.passed_over.append(step["uses"].partition("@")[0])
            elif "sudo" not in step["run"]:
                assert "${{" not in step["run"], "text must reach a shell through its environment"
                env = {name: fill(value) for name, value in step.get("env", {}).items()}
                cwd = self.checkout / fill(step.get("working-directory", "."))
                outputs = self._shell(step["run"], cwd, env | {"GITHUB_ACTION_PATH": str(action)})
            context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        return context

    def _action(self, folder, given):
        action = yaml.safe_load((folder / "action.yml").read_text())
        inputs = {f"inputs.{name}": given.get(name, entry["default"]) for name, entry in action["inputs"].items()}
        context = self._steps(action["runs"]["steps"], self.context | inputs, folder)
        return {name: context.get(entry["value"].strip("${} "), "") for name, entry in action["outputs"].items()}

    def _shell(self, script, cwd, env):
        output, path = self.temporary / "output", self.temporary / "path"
        output.write_text("")
        path.touch()
        files = {
            "GITHUB_OUTPUT": output,
            "GITHUB_PATH": path,
            "GITHUB_STEP_SUMMARY": self.summary,
            "RUNNER_TEMP": self.temporary,
        }
        env = self.env | env | {name: str(Path(file)) for name, file in files.items()}
        env["PATH"] = ":".join([*path.read_text().splitlines(), env["PATH"]])
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=cwd, env=env, capture_output=True, text=True
        )
        if done.returncode:
            raise StepFailedError(f"{script}\n{done.stdout}\n{done.stderr}")
        return dict(line.split("=", 1) for line in output.read_text().splitlines())
