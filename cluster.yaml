# A Ray cluster of machines that you own. docs/clusters.md has the steps.
#
#   pip wheel --no-deps --wheel-dir dist .
#   ray up cluster.yaml
#
# Fill in the addresses and the user. The nodes listen on all their interfaces, so use a private network.
cluster_name: matesweep

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]

auth:
  ssh_user: USER
  # Ray copies this key to the head, which starts the workers with it. Use it for nothing else.
  ssh_private_key: ~/.ssh/matesweep

# `ray up` gives every node the token in ~/.ray/auth_token, and makes one if there is none.
auth_mode: token

file_mounts:
  ~/.matesweep/dist: dist
  ~/.matesweep/constraints.txt: constraints.txt

# Every node needs the same Python, down to its patch version.
setup_commands:
  - test -x ~/.matesweep/venv/bin/pip || python3.14 -m venv ~/.matesweep/venv
  - >-
    cd ~/.matesweep && wheel=$(ls -t dist/matesweep-*.whl | head -n 1) &&
    venv/bin/pip install --quiet --constraint constraints.txt "$wheel" &&
    venv/bin/pip install --quiet --force-reinstall --no-deps "$wheel"
  # `ray down` and `ray exec` look for `ray` on the PATH.
  - >-
    grep -qs .matesweep/venv/bin ~/.bashrc ||
    echo 'export PATH="$PATH:$HOME/.matesweep/venv/bin"' >> ~/.bashrc

# Jobs inherit the environment of these commands. Put S3 keys and the like in ~/.matesweep/env on each node.
# A node takes the address that ssh reached it at. Ray would guess, and with no default route takes loopback.
# The second version of Ray's autoscaler starts no workers for the `local` provider, so the head uses the first.
head_start_ray_commands:
  - ~/.matesweep/venv/bin/ray stop
  - >-
    . ~/.matesweep/venv/bin/activate && { test ! -f ~/.matesweep/env || . ~/.matesweep/env; } &&
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled RAY_enable_autoscaler_v2=0
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)

worker_start_ray_commands:
  - ~/.matesweep/venv/bin/ray stop
  - >-
    . ~/.matesweep/venv/bin/activate && { test ! -f ~/.matesweep/env || . ~/.matesweep/env; } &&
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
    ray start --address=$RAY_HEAD_IP:6379
    --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)
