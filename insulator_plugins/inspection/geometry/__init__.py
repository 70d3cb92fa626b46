"""Positions on the earth, rays from cameras, and which rays show one defect."""
