name: dsh-installcheck
description: Install, boot and remove a dsh plugin on exact dsh releases, and seal the evidence.

inputs:
  source:
    description: Where pip gets dsh-installcheck, as a URL or a folder. By default, the repository of this action.
    default: ""
  extras:
    description: Extras to install, such as "dask".
    default: ""
  check:
    description: With "false", only put dsh-installcheck on PATH. No plugin code runs.
    default: "true"
  plugin:
    description: A folder, tarball, registry spec or git URL.
    default: ""
  scenario:
    description: A scenario file.
    default: ""
  hosts:
    description: Hosts, separated by spaces. They replace the scenario's.
    default: ""
  since:
    description: An earlier bundle whose conclusive cells are reused, if the file exists.
    default: ""
  plan:
    description: A plan written by "dsh-installcheck plan --freeze".
    default: ""
  shard:
    description: The part of the plan to run, as I/N.
    default: ""
  pack-destination:
    description: A folder to copy the checked tarball to.
    default: ""
  cache:
    description: With "false", install the host and make its controls anew, and keep nothing for later runs.
    default: "true"
  succeed-on:
    description: The verdicts that leave this step green, separated by spaces.
    default: pass

outputs:
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.check.outputs.verdict }}
  bundle:
    description: The bundle. Its checksum is beside it, as .sha256.
    value: ${{ steps.check.outputs.bundle }}

runs:
  using: composite
  steps:
    - name: Install dsh-installcheck
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        tool="$RUNNER_TEMP/dsh-installcheck"
        from="${SOURCE:-$GITHUB_ACTION_PATH/../../..}"
        [ ! -d "$from" ] || from="$from/"
        if [ "$RUNNER_OS" = Windows ]; then python=python programs=Scripts suffix=.exe; else python=python3 programs=bin suffix=; fi
        if [ ! -d "$tool/path" ]; then
          "$python" -m venv "$tool"
          # In two steps, since older releases of pip refuse NAME[EXTRAS] @ URL for some URLs.
          "$tool/$programs/pip" install --quiet "$from"
          [ -z "$EXTRAS" ] || "$tool/$programs/pip" install --quiet "dsh-installcheck[$EXTRAS]"
          mkdir "$tool/path"
          cp "$tool/$programs/dsh-installcheck$suffix" "$tool/path/"
        fi
        echo "$tool/path" >> "$GITHUB_PATH"

    # Ubuntu 24.04 keeps user namespaces, which the sandbox needs, from programs that have no AppArmor profile.
    # A runner of your own outlives the job, so its settings are left to you.
    - name: Allow the sandbox
      if: inputs.check == 'true' && runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        if grep -qs 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
          sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || echo "This runner can have no sandbox."
        fi

    # A runner of your own keeps the tool's usual cache between jobs.
    - name: Choose the cache
      id: cache
      if: inputs.check == 'true' && inputs.cache == 'true' && runner.environment == 'github-hosted'
      shell: bash
      run: echo "folder=$RUNNER_TEMP/dsh-installcheck-cache" >> "$GITHUB_OUTPUT"
    - name: Restore the hosts and their controls
      id: restored
      if: steps.cache.outputs.folder
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: dsh-installcheck.${{ runner.os }}.${{ runner.arch }}.
        restore-keys: dsh-installcheck.${{ runner.os }}.${{ runner.arch }}.

    - name: Check the plugin
      id: check
      if: inputs.check == 'true'
      shell: bash
      env:
        PLUGIN: ${{ inputs.plugin }}
        SCENARIO: ${{ inputs.scenario }}
        HOSTS: ${{ inputs.hosts }}
        SINCE: ${{ inputs.since }}
        PLAN: ${{ inputs.plan }}
        SHARD: ${{ inputs.shard }}
        PACK: ${{ inputs.pack-destination }}
        SUCCEED_ON: ${{ inputs.succeed-on }}
        RUNNER_KIND: ${{ runner.environment }}
        CACHE: ${{ steps.cache.outputs.folder }}
      run: |
        [ -z "$CACHE" ] || export DSH_INSTALLCHECK_CACHE="$CACHE"
        # GitHub throws its own runners away after the job. Only those for Linux can have the sandbox.
        disposable=""
        [ "$RUNNER_KIND" != github-hosted ] || [ "$RUNNER_OS" = Linux ] || disposable=--disposable
        out="$(mktemp -d "$RUNNER_TEMP/dsh-evidence.XXXXXX")"
        read -ra hosts <<< "${HOSTS//$'\n'/ }"
        [ -f "$SINCE" ] || SINCE=""
        status=0
        dsh-installcheck run --out="$out" ${disposable:+"$disposable"} "${hosts[@]/#/--host=}" ${SCENARIO:+"--scenario=$SCENARIO"} \
          ${SINCE:+"--since=$SINCE"} ${PLAN:+"--plan=$PLAN"} ${SHARD:+"--shard=$SHARD"} \
          ${PACK:+"--pack-destination=$PACK"} ${PLUGIN:+-- "$PLUGIN"} || status=$?
        bundles=("$out"/*.tar.gz)
        [ -f "${bundles[0]}" ] || exit "$status"
        verdicts=([0]=pass [1]=fail [3]=inconclusive)
        printf 'verdict=%s\nbundle=%s\n' "${verdicts[status]}" "${bundles[0]}" >> "$GITHUB_OUTPUT"
        dsh-installcheck report "${bundles[0]}" >> "$GITHUB_STEP_SUMMARY"
        [ "${GITHUB_EVENT_NAME:-}" != pull_request ] || dsh-installcheck report "${bundles[0]}" --format github
        [[ " $SUCCEED_ON " == *" ${verdicts[status]} "* ]] || exit "$((status ? status : 1))"

    # GitHub shows a pull request's cache to that pull request alone. Other events that a fork can cause, such as
    # pull_request_target, write to the default branch's cache, so they save nothing.
    - name: Name the cache after what it holds
      id: held
      if: always() && steps.check.outputs.bundle && steps.cache.outputs.folder
      shell: bash
      env:
        DSH_INSTALLCHECK_CACHE: ${{ steps.cache.outputs.folder }}
        PREFIX: dsh-installcheck.${{ runner.os }}.${{ runner.arch }}.
        RESTORED: ${{ steps.restored.outputs.cache-matched-key }}
      run: |
        case "${GITHUB_EVENT_NAME:-}" in push | schedule | workflow_dispatch | pull_request) ;; *) exit 0 ;; esac
        dsh-installcheck cache prune --older-than 14 > /dev/null
        key="$PREFIX$(find "$DSH_INSTALLCHECK_CACHE" -maxdepth 2 -type d | sort | cksum | tr ' ' -)"
        [ "$key" = "$RESTORED" ] || echo "key=$key" >> "$GITHUB_OUTPUT"
    - name: Keep the hosts and their controls
      if: always() && steps.held.outputs.key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.held.outputs.key }}
