# Maps land cover, then the carbon of its forest. The GeoTIFFs go to a volume.
resources:
  jobs:
    lakemine_forest:
      name: lakemine forest
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: "0 0 3 1 * ?"
        timezone_id: UTC
      job_clusters:
        - job_cluster_key: cluster
          new_cluster: ${var.cluster}
      tasks:
        - task_key: cover
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
            - pypi:
                package: rasterio>=1.4
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - forest
              - cover
              - --input
              - ${var.forest_scene}
              - --output=${var.catalog}.${var.schema}
              - --prefix=forest_
              - --labels=${var.forest_labels}
              - --rasters=${var.forest_rasters}
              - --register=${var.catalog}.${var.schema}.land_cover
              - --experiment=${var.experiment}
        - task_key: carbon
          depends_on:
            - task_key: cover
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
            - pypi:
                package: rasterio>=1.4
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - forest
              - carbon
              - --input
              - ${var.forest_scene}
              - --output=${var.catalog}.${var.schema}
              - --prefix=forest_plots_
              - --plots=${var.forest_plots}
              - --carbon=carbon
              - --cover=${var.forest_rasters}/forest_cover.tif
              - --rasters=${var.forest_rasters}
              - --register=${var.catalog}.${var.schema}.carbon
              - --experiment=${var.experiment}
