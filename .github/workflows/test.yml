name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # scripts/test installs Debian's packages, and the jailer needs the host's cgroups.
      - name: Run every check, on real KVM if the runner has it
        run: |
          flags=()
          if [[ -c /dev/kvm ]]; then flags=(--kvm); fi
          docker run --rm --init --privileged --cgroupns=host \
            --volume /sys/fs/cgroup:/sys/fs/cgroup:rw \
            --volume "$PWD:/checkout" --volume /root/.cache --workdir /checkout \
            debian:12 scripts/test "${flags[@]}"
