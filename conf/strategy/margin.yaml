# @package _global_
strategy: margin
