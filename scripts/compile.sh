# shellcheck shell=bash disable=SC2154 # packages.sh sets the two paths.
# Compiles the harness and builds the default image side by side. Sourced after packages.sh.

# The Debian packages of rootfs/default.yaml. The harness checks that this reading agrees with its own.
default_packages() {
    sed -nE -e '/^packages: \[/,/^\]/{/^  [^#]/p}' -e 's/.* package: ([^",]+),.*/\1/p' \
        "$checkout/rootfs/default.yaml" | tr -s ', ' '\n' | grep . | LC_ALL=C sort -u | paste -sd,
}

# compile_beside_image HARNESS COMMAND...: runs COMMAND, which compiles the program HARNESS.
compile_beside_image() (
    # With any image in the cache, only the harness can tell whether it needs another.
    compgen -G "$cache/v1/images/*/image.json" >/dev/null && exec "${@:2}"

    say "Building the tool image in the background"
    built=$(mktemp -d "${TMPDIR:-/var/tmp}/crackmebench-image.XXXXXX")
    release=$(sed -n 's/^debian_release: //p' "$checkout/rootfs/default.yaml")
    # As a job, it has a process group of its own, which can be stopped as one.
    set -m
    TMPDIR=${TMPDIR:-/var/tmp} "$checkout/rootfs/build" "$checkout/rootfs/setup" "$release" \
        "$(default_packages)" "$built" </dev/null &>"$built/log" &
    builder=$!
    set +m
    tail --pid="$builder" --lines=+1 --follow=name --retry "$built/log" 2>/dev/null |
        sed -nuE 's/^[EIW]: /       Image /p' >&2 &
    trap '[[ -z $builder ]] || kill -- -"$builder" 2>/dev/null || true; wait; rm -rf "$built"' EXIT

    # The image's steps run one after another, so they get a processor first.
    nice "${@:2}"
    status=0
    wait "$builder" || status=$?
    builder=''
    if ((status == 0)); then
        "$1" image build --from "$built" >&2
    else
        tail -n 5 "$built/log" >&2
        say "That build failed. The harness will try for itself, and say what is wrong."
    fi
)
