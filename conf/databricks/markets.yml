# Trains, then predicts with the champion. The ML runtime provides PyTorch.
resources:
  jobs:
    lakemine_markets:
      name: lakemine markets
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: "0 0 6 ? * SAT"
        timezone_id: UTC
      job_clusters:
        - job_cluster_key: cluster
          new_cluster: ${var.cluster}
      tasks:
        - task_key: train
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - markets
              - train
              - --input
              - ${var.markets_input}
              - --output=${var.catalog}.${var.schema}
              - --prefix=markets_
              - --register=${var.catalog}.${var.schema}.direction
              - --experiment=${var.experiment}
        - task_key: predict
          depends_on:
            - task_key: train
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - markets
              - predict
              - --input
              - ${var.markets_input}
              - --output=${var.catalog}.${var.schema}
              - --prefix=markets_next_
              - --model=models:/${var.catalog}.${var.schema}.direction@champion
              - --experiment=${var.experiment}
