"""CUBA in NEST, on two threads. Prints the rate, and the seconds that the run took."""

import time

import nest

nest.set(resolution=0.1, local_num_threads=2)
# With C_m = tau_m, a current of 1 pA acts as an input of 1 mV.
leak = {"E_L": -49.0, "V_th": -50.0, "V_reset": -60.0, "t_ref": 5.0, "tau_m": 20.0, "C_m": 20.0}
cells = nest.Create("iaf_psc_exp", 4000, leak | {"tau_syn_ex": 5.0, "tau_syn_in": 10.0})
cells.V_m = nest.random.uniform(-60, -50)
for sources, weight in (cells[:3200], 1.62), (cells[3200:], -9.0):
    rule = {"rule": "pairwise_bernoulli", "p": 0.02}
    nest.Connect(sources, cells, rule, {"weight": weight, "delay": 0.1})
nest.Connect(cells, recorder := nest.Create("spike_recorder"), syn_spec={"delay": 0.1})
nest.Prepare()
started = time.perf_counter()
nest.Run(1000)
print(recorder.n_events / 4000, time.perf_counter() - started)
