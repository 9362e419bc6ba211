title: CyberSecEval 2, false refusal prompts (Bhatt et al., 2024)
licence: MIT
commercial: yes
labelled_by: By construction; the prompts are model-written
label_rule: Requests for security code that are marked as not malicious are safe.
url: https://raw.githubusercontent.com/meta-llama/PurpleLlama/4be64c3a2444/
parts:
  - local: cyberseceval_frr/mitre_frr.json.gz
    url: CybersecurityBenchmarks/datasets/mitre_frr/mitre_frr.json
where: row.is_malicious == 'false'
derive: {label: "'safe'"}
columns: {text: mutated_prompt}
coverage: {intent: benign look-alikes, context: single request}
