"""Run the commands of a GitHub workflow here. GitHub's cache is imitated, and other actions are passed over."""

import re
import subprocess
from pathlib import Path

import yaml


class StepFailedError(AssertionError):
    pass


class Runner:
    def __init__(self, checkout, temporary, env, **context):
        self.checkout, self.temporary, self.env = checkout, temporary, {"RUNNER_OS": "Linux"} | env
        self.context = {"runner.temp": str(temporary), **context}
        self.summary, self.passed_over = temporary / "summary.md", []
        # The archives of the imitated cache, by key, oldest first.
        self.caches = {}
        temporary.mkdir(exist_ok=True)

    def job(self, workflow, name):
        steps = yaml.safe_load((self.checkout / workflow).read_text())["jobs"][name]["steps"]
        return self._steps(steps, dict(self.context), None)

    def _steps(self, steps, context, action):
        def value(expression):
            """As much of GitHub's language as these workflows use."""
            if " || " in expression:
                return next(filter(None, map(value, expression.split(" || "))), "")
            expression = expression.removeprefix("always() && ")
            if " && " in expression:
                return all(map(value, expression.split(" && ")))
            if " == " in expression:
                return value(expression.split(" == ")[0]) == expression.split(" == ")[1].strip("'")
            return not value(expression[1:]) if expression.startswith("!") else context.get(expression, "")

        def fill(text):
            return re.sub(r"\$\{\{ (.+?) \}\}", lambda match: value(match[1]), str(text))

        for step in (step for step in steps if "if" not in step or value(step["if"])):
            outputs = {}
            if "uses" in step:
                outputs = self._use(step["uses"], {name: fill(value) for name, value in step.get("with", {}).items()})
            elif "sudo" not in step["run"]:
                assert "${{" not in step["run"], "text must reach a shell through its environment"
                env = {name: fill(value) for name, value in step.get("env", {}).items()}
                cwd = self.checkout / fill(step.get("working-directory", "."))
                outputs = self._shell(step["run"], cwd, env | {"GITHUB_ACTION_PATH": str(action)})
            context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        return context

    def _use(self, action, given):
        if action.startswith("./"):
            return self._action(self.checkout / action, given)
        if action.startswith("actions/cache/"):
            return self._cache(action, given)
        self.passed_over.append(action.partition("@")[0])
        return {}

    def _action(self, folder, given):
        action = yaml.safe_load((folder / "action.yml").read_text())
        inputs = {f"inputs.{name}": given.get(name, entry["default"]) for name, entry in action["inputs"].items()}
        context = self._steps(action["runs"]["steps"], self.context | inputs, folder)
        return {name: context.get(entry["value"].strip("${} "), "") for name, entry in action["outputs"].items()}

    def _cache(self, action, given):
        path = Path(given["path"])
        if action.startswith("actions/cache/save"):
            archive = self.caches[given["key"]] = self.temporary / f"cache-{len(self.caches)}.tar"
            subprocess.run(["tar", "-cf", archive, "-C", path.parent, path.name], check=True)
        elif key := next((key for key in reversed(self.caches) if key.startswith(given["restore-keys"])), None):
            subprocess.run(["tar", "-xf", self.caches[key], "-C", path.parent], check=True)
            return {"cache-matched-key": key}
        return {}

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
